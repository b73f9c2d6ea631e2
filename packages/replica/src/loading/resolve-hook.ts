// The module that `module.register` loads on its own thread.
export { resolveAsync as resolve } from './resolve-packages.js';
