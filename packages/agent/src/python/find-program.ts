import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/**
 * Where a shell in `folder` would find a command. Links are not followed, because Python knows its
 * virtual environment by the path that it was started with.
 */
export function findProgram(
  command: string,
  folder: string,
  { PATH = '' }: NodeJS.ProcessEnv,
): string | undefined {
  const places = command.includes('/') ? ['.'] : PATH.split(delimiter).filter(Boolean);
  return places.map((place) => resolve(folder, place, command)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
