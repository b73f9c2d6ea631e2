import { pathToFileURL } from 'node:url';
import { builtFile } from './installation.js';

/** Node.js's options for a process that runs user code. Its threads and forks inherit them. */
export function userCodeExecArgv(): string[] {
  // One word, for libraries that pass on some of `process.execArgv` and not the rest.
  return [`--import=${pathToFileURL(builtFile('assets/preload.mjs'))}`];
}
