import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile } from '@troupe/shared/process/installation';
import { loadSync, resolveSync } from './import-hooks.js';
import { patchRequire } from './patch-require.js';
import { registerSyncHooks } from './sync-hooks.js';

/**
 * Teaches this thread's `import` and `require` TypeScript, and where Troupe is. No compiler loads
 * until a file needs one. `sdk`, if the caller holds a copy, is what `require` gives for Troupe.
 */
export function installHooks(sdk?: object): void {
  process.setSourceMapsEnabled(true);
  if (registerSyncHooks) registerSyncHooks({ resolve: resolveSync, load: loadSync });
  else register(pathToFileURL(builtFile('resolve-hook.js')));
  patchRequire(sdk);
}
