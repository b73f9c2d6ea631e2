// Compiling is a third of a start, so V8's bytecode is kept between processes. Node.js 20 has no
// `module.enableCompileCache`. Whatever goes wrong with the cache, the script is compiled as usual.
import { readFileSync } from 'node:fs';
import { cachedDataVersionTag, setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { cacheFolder, PrivateCache } from './private-cache.js';

/** One installation makes about a dozen. */
const MAX_FILES = 100;

export type Require = (name: string) => unknown;

/** What scripts/build-bundles.mjs wraps each script in. */
type Wrapper = (require: Require, module: object, exports: object, url: string) => void;

/** Runs one of the build's scripts, with `url` as its `import.meta.url`, and returns its exports. */
export function runScript(filename: string, require: Require, url: string): unknown {
  const module = { exports: {} };
  const wrapper: Wrapper = loadScript(filename).runInThisContext();
  wrapper(require, module, module.exports, url);
  return module.exports;
}

export function loadScript(filename: string, folder = cacheFolder('cache')): Script {
  const bytes = readFileSync(filename);
  const source = bytes.toString();
  // V8 itself compares little more than the source's length. The tag covers its flags.
  const engine = `${process.version} ${process.arch} ${cachedDataVersionTag()}`;
  const entry = new PrivateCache(folder, MAX_FILES).entry(`${engine} ${filename}\n`, bytes);
  if (!entry) return new Script(source, { filename });
  const cachedData = entry.read();
  const kept = cachedData && new Script(source, { filename, cachedData });
  // Flags are the whole process's, so another thread may have changed one as the entry was made.
  if (kept && !kept.cachedDataRejected) return kept;

  const script = compileEveryFunction(source, filename);
  entry.write(script.createCachedData());
  return script;
}

/** By default V8 compiles a function at its first call, which would leave it out of the cache. */
function compileEveryFunction(source: string, filename: string): Script {
  setFlagsFromString('--no-lazy');
  try {
    return new Script(source, { filename });
  } finally {
    setFlagsFromString('--lazy');
  }
}
