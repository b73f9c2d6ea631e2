import { readdirSync, rmSync } from 'node:fs';
import { join, parse } from 'node:path';

/**
 * Python takes cached bytecode for current if its source has the same size and was saved in the
 * same second. After two quick saves, a new replica would run the first.
 */
export function forgetBytecode(file: string): void {
  const { dir, name, ext } = parse(file);
  if (ext !== '.py') return;
  const cache = join(dir, '__pycache__');
  try {
    for (const entry of readdirSync(cache)) {
      if (entry.startsWith(`${name}.`)) rmSync(join(cache, entry), { force: true });
    }
  } catch {
    // Nothing is cached there.
  }
}
