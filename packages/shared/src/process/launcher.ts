// The entry of each of Troupe's programs. As `name.js`, it runs `name.cjs` from V8's code cache.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadScript } from './code-cache.js';

/** What scripts/build-bundles.mjs wraps each script in. */
type Wrapper = (
  require: (name: string) => unknown,
  module: object,
  exports: object,
  url: string,
) => void;

const entry = fileURLToPath(import.meta.url);
const requireInstalled = createRequire(entry);
const loaded = new Map<string, unknown>();

function run(file: string): unknown {
  const module = { exports: {} };
  const wrapper: Wrapper = loadScript(file).runInThisContext();
  wrapper(requireBundledFirst, module, module.exports, import.meta.url);
  return module.exports;
}

function requireBundledFirst(name: string): unknown {
  if (!loaded.has(name)) {
    const bundled = join(dirname(entry), 'libraries', `${name}.cjs`);
    loaded.set(name, existsSync(bundled) ? run(bundled) : requireInstalled(name));
  }
  return loaded.get(name);
}

run(entry.replace(/\.js$/, '.cjs'));
