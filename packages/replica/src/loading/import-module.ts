import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile } from '@troupe/shared/process/installation';
import { patchRequire } from './patch-require.js';
import { resolveSync } from './resolve-packages.js';
import { registerSyncHooks } from './sync-hooks.js';

/** Imports a user's TypeScript or JavaScript, ES module or CommonJS. Call it once in a process. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  process.setSourceMapsEnabled(true);
  // Plain JavaScript starts in half the time without the compiler.
  if (!/\.[cm]?js$/.test(file)) {
    (await import('tsx/cjs/api')).register();
    (await import('tsx/esm/api')).register();
  }
  if (registerSyncHooks) registerSyncHooks({ resolve: resolveSync });
  else {
    register(pathToFileURL(builtFile('resolve-hook.js')));
    patchRequire();
  }
  return import(pathToFileURL(file).href);
}
