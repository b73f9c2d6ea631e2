// tsx and its like read one tsconfig.json for a whole process. A workspace has one for each package.
import { readFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { decodeText } from '@troupe/shared/bytes/text';
import type { Loader, TransformFailure, TransformOptions } from 'esbuild';
import { cached } from './compile-cache.js';
import { emitDecoratorMetadata, needsDecoratorMetadata } from './decorator-metadata.js';
import { inlineHelpers } from './inline-helpers.js';
import { library } from './libraries.js';
import { type Format, isTypeScript } from './source-kind.js';
import { type CompilerOptions, compilerOptionsOf } from './tsconfig.js';

export interface Compiled {
  format: Format;
  code: string;
}

/** A file that is asked for as CommonJS comes back as an ES module if it has a top-level await. */
export function compile(file: string, format: Format): Compiled {
  const bytes = readFileSync(file);
  const options = isTypeScript(file) ? compilerOptionsOf(file) : {};
  return cached([file, format, options, bytes.toString('latin1')], () => {
    try {
      return compileText(file, decodeText(bytes), format, options);
    } catch (error) {
      throw toSyntaxError(error, file);
    }
  });
}

function compileText(
  file: string,
  text: string,
  format: Format,
  options: CompilerOptions,
): Compiled {
  const source = needsDecoratorMetadata(text, options)
    ? emitDecoratorMetadata(file, text, options)
    : text;
  const to = (output: TransformOptions): string => transform(file, source, options, output);
  if (format === 'module') return { format, code: to({ format: 'esm' }) };
  try {
    return { format, code: to(asCommonJs(file)) };
  } catch (error) {
    if (!/Top-level await/.test(String(error))) throw error;
    return { format: 'module', code: to(AS_MODULE_WITH_REQUIRE) };
  }
}

function asCommonJs(file: string): TransformOptions {
  const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) };
  // In a scope of its own, the file can declare a `__dirname`, as ES modules often do.
  const scope = { banner: '(() => {', footer: '})()' };
  return { format: 'cjs', define: { 'import.meta': JSON.stringify(meta) }, ...scope };
}

const AS_MODULE_WITH_REQUIRE: TransformOptions = {
  format: 'esm',
  banner: 'const __ownRequire = process.getBuiltinModule("module").createRequire(import.meta.url);',
  define: {
    require: '__ownRequire',
    __filename: 'import.meta.filename',
    __dirname: 'import.meta.dirname',
  },
};

function transform(
  file: string,
  source: string,
  compilerOptions: CompilerOptions,
  output: TransformOptions,
): string {
  const { code, map } = library('esbuild').transformSync(source, {
    ...output,
    loader: extname(file).replace(/^\.[cm]?/, '') as Loader,
    // A module is strict code, also when it runs as CommonJS.
    tsconfigRaw: JSON.stringify({ compilerOptions: { alwaysStrict: true, ...compilerOptions } }),
    platform: 'node',
    target: `node${process.versions.node}`,
    sourcemap: 'external',
    sourcesContent: false,
    // esbuild renames some classes and functions, and a deployment is named after its class.
    keepNames: true,
    // Only to mark each `import()` for `inlineHelpers`, which puts it back.
    supported: { 'dynamic-import': false },
  });
  const inlined = inlineHelpers(code, source, output.format === 'cjs' ? 'commonjs' : 'module');
  const sources = [pathToFileURL(file).href];
  const encoded = Buffer.from(JSON.stringify({ ...JSON.parse(map), sources })).toString('base64');
  return `${inlined}\n//# sourceMappingURL=data:application/json;base64,${encoded}`;
}

function toSyntaxError(error: unknown, file: string): unknown {
  if (error instanceof SyntaxError) return new SyntaxError(`${file}: ${error.message}`);
  const lines = (error as Partial<TransformFailure>).errors?.map(({ location, text }) =>
    location ? `${file}:${location.line}:${location.column + 1}: ${text}` : `${file}: ${text}`,
  );
  return lines ? new SyntaxError(lines.join('\n')) : error;
}
