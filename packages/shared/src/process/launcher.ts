// The entry of each of Troupe's programs. As `name.js`, it runs `name.cjs` from V8's code cache.
import { existsSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runScript } from './code-cache.js';

const entry = fileURLToPath(import.meta.url);
const requireInstalled = createRequire(entry);
const loaded = new Map<string, unknown>();

function requireBundledFirst(name: string): unknown {
  if (!loaded.has(name)) {
    const bundled = join(dirname(entry), 'libraries', `${name}.cjs`);
    loaded.set(name, existsSync(bundled) ? runLibrary(name, bundled) : requireInstalled(name));
  }
  return loaded.get(name);
}

/** A library's native part is its own dependency, which pnpm shows only to the installed library. */
function runLibrary(library: string, file: string): unknown {
  const requireForLibrary = (name: string): unknown =>
    (isBuiltin(name) ? requireInstalled : createRequire(requireInstalled.resolve(library)))(name);
  return runScript(file, requireForLibrary, import.meta.url);
}

runScript(entry.replace(/\.js$/, '.cjs'), requireBundledFirst, import.meta.url);
