import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { builtFile } from './installation.js';

/** Node.js's options for a process that runs user code. Its threads and forks inherit them. */
export function userCodeExecArgv(): string[] {
  const preload = builtFile('assets/preload.mjs');
  // Troupe 0.1 has none, and may have been installed under this running agent.
  if (!existsSync(preload)) return [];
  // One word, for libraries that pass on some of `process.execArgv` and not the rest.
  return [`--import=${pathToFileURL(preload)}`];
}
