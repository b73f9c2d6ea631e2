import { pathToFileURL } from 'node:url';
import * as sdk from '@troupe/sdk/index';
import { TROUPE_URL } from './hooks/import-hooks.js';
import { installHooks } from './hooks/install-hooks.js';
import { nativeImport } from './hooks/native-import.js';

let hooked = false;

function installHooksOnce(file: string): void {
  if (!hooked) installHooks(file, sdk);
  hooked = true;
}

/** Does the part of `importModule` that runs none of the user's code. */
export function expectModule(file: string): void {
  installHooksOnce(file);
  // If this fails, so will the application's own import of it, which is reported.
  nativeImport(TROUPE_URL).catch(() => {});
}

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Call it once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  installHooksOnce(file);
  return await nativeImport(pathToFileURL(file).href);
}
