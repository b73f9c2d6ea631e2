import { existsSync } from 'node:fs';
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile } from '@troupe/shared/process/installation';
import { loadTsx } from '../compiler/tsx.js';
import { loadSync, resolveSync } from './import-hooks.js';
import { patchRequire } from './patch-require.js';
import { registerSyncHooks } from './sync-hooks.js';
import { isTypeScript } from './tsconfig.js';

/** Readies this thread's `import` and `require` for the user's code that starts at `entry`. */
export function installHooks(entry: string, sdk?: object): void {
  process.setSourceMapsEnabled(true);
  // Plain JavaScript starts sooner without the compiler. A missing .js stands for a .ts.
  if (isTypeScript(entry) || (/\.[cm]?js$/.test(entry) && !existsSync(entry))) {
    const tsx = loadTsx();
    tsx.registerForRequire();
    tsx.registerForImport();
  }
  if (registerSyncHooks) registerSyncHooks({ resolve: resolveSync, load: loadSync });
  else register(pathToFileURL(builtFile('resolve-hook.js')));
  patchRequire(sdk);
}
