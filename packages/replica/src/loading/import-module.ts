import { pathToFileURL } from 'node:url';
import * as sdk from '@troupe/sdk/index';
import { installHooks } from './hooks/install-hooks.js';
import { nativeImport } from './hooks/native-import.js';

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Call it once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  await installHooks(file, sdk);
  return await nativeImport(pathToFileURL(file).href);
}
