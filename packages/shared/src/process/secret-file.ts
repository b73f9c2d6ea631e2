import { readFile, stat } from 'node:fs/promises';
import { decodeText } from '../bytes/text.js';
import { OperatorError } from '../errors/operator-error.js';
import { messageOf } from '../errors/thrown.js';

/** Linux takes 128 KiB for one variable, its name included. */
const MAX_KIB = 127;

const CAUSES: Record<string, string> = {
  ENOENT: 'it does not exist',
  EACCES: 'this user has no permission to',
};

/** The text of a file whose content goes into an environment. No error quotes any of it. */
export async function readSecretFile(path: string): Promise<string> {
  try {
    const stats = await stat(path);
    // A pipe could be read only once, and a device may never end.
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_KIB * 1024) throw new Error(`it is larger than ${MAX_KIB} KiB`);
    const text = decodeText(await readFile(path));
    if (text.includes('\0')) throw new Error('it holds a NUL character, which no variable can');
    return text;
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new OperatorError(`Cannot read ${path}: ${cause}.`);
  }
}
