import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PACKAGE_NAME = 'troupe-serve';

interface Installation {
  root: string;
  version: string;
}

let found: Installation | undefined;

/** The running copy of Troupe. Found by walking up, so that it holds for source and bundle alike. */
export function installation(): Installation {
  for (let root = dirname(fileURLToPath(import.meta.url)); !found; root = dirname(root)) {
    const file = join(root, 'package.json');
    const { name, version } = existsSync(file)
      ? JSON.parse(readFileSync(file, 'utf8'))
      : ({} as never);
    if (name === PACKAGE_NAME) found = { root, version };
    else if (root === dirname(root)) throw new Error(`Cannot find the ${PACKAGE_NAME} package.`);
  }
  return found;
}

/** A file that the build makes, or copies from a package's `assets` folder to `assets/`. */
export function builtFile(path: string): string {
  return join(installation().root, 'dist', path);
}
