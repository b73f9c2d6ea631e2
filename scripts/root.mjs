import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The repository, wherever a script is run from. */
export const ROOT = resolve(fileURLToPath(import.meta.url), '../..');
