import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';

/** A virtual environment may have any name. It holds the first of these, and conda's the second. */
export const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta'];

/** True for a folder of bytecode or a virtual environment, which work only where they were made. */
export function isMadeByPython(folder: string): boolean {
  if (basename(folder) === '__pycache__') return true;
  return ENVIRONMENT_MARKS.some((mark) => existsSync(join(folder, mark)));
}
