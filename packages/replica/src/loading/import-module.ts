import { pathToFileURL } from 'node:url';
import * as sdk from '@troupe/sdk/index';
import { installHooks } from './hooks/install-hooks.js';

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Call it once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  await installHooks(file, sdk);
  return await import(pathToFileURL(file).href);
}
