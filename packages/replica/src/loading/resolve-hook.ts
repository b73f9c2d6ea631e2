// The entry that `module.register` loads on its own thread, and assets/preload.mjs in a user's.

export { loadTsx } from './compiler/tsx.js';
export { loadAsync as load, resolveAsync as resolve } from './hooks/import-hooks.js';
export { installHooks } from './hooks/install-hooks.js';
