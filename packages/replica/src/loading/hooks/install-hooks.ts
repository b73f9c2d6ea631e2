import { existsSync } from 'node:fs';
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { builtFile } from '@troupe/shared/process/installation';
import { loadSync, resolveSync } from './import-hooks.js';
import { nativeImport } from './native-import.js';
import { patchRequire } from './patch-require.js';
import { registerSyncHooks } from './sync-hooks.js';
import { isTypeScript } from './tsconfig.js';

interface TsxApi {
  register(): unknown;
}

/** Readies this thread's `import` and `require` for the user's code that starts at `entry`. */
export async function installHooks(entry: string, sdk?: object): Promise<void> {
  process.setSourceMapsEnabled(true);
  // Plain JavaScript starts in half the time without the compiler. A missing .js stands for a .ts.
  if (isTypeScript(entry) || (/\.[cm]?js$/.test(entry) && !existsSync(entry))) {
    // Versions with sync hooks are spared the thread that this hook would start.
    if (!registerSyncHooks) register(pathToFileURL(builtFile('assets/esbuild-for-tsx.mjs')));
    // Both are loaded before either is registered, or the first would examine the second.
    const halves = await Promise.all(['tsx/cjs/api', 'tsx/esm/api'].map(nativeImport<TsxApi>));
    for (const half of halves) half.register();
  }
  if (registerSyncHooks) registerSyncHooks({ resolve: resolveSync, load: loadSync });
  else register(pathToFileURL(builtFile('resolve-hook.js')));
  patchRequire(sdk);
}
