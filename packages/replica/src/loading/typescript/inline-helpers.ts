// Changes to esbuild's output. Each is written out where it is used, because a function that is sent
// as text, to a browser or a worker, cannot take a helper along. No line moves.
import type { Format } from './source-kind.js';

const SET_NAME = '((f, value) => Object.defineProperty(f, "name", { value, configurable: true }))(';

/** What esbuild makes of `import(` when it is told that there is no such thing. */
const LOWERED_IMPORT = /Promise\.resolve\(\)\.then\(\(\) => __toESM\d*\((?:__)?require\d*\(/g;

/**
 * What `import()` gives for a module `m` that was compiled to CommonJS. In CommonJS, `tsc` gives its
 * exports. An ES module gets what Node.js gives, and the names that Node.js could not detect.
 */
const COMPILED_MODULE: Record<Format, string> = {
  commonjs: 'm.default',
  module: '{ ...m.default, ...m }',
};

export function inlineHelpers(code: string, source: string, format: Format): string {
  const interop = `(m) => m.default?.__esModule ? ${COMPILED_MODULE[format]} : m`;
  const withImports = code.replace(LOWERED_IMPORT, `(((p) => p.then(${interop}))(import(`);
  return source.includes('__name') ? withImports : withImports.replaceAll('__name(', SET_NAME);
}
