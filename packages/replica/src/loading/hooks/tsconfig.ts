// tsx reads one tsconfig.json for a whole process, and a workspace has one for each package. These
// give the files of the other packages their own `paths` and their own compiler options.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runScript } from '@troupe/shared/process/code-cache';
import { builtFile } from '@troupe/shared/process/installation';
import type { Loader } from 'esbuild';
import type { TsConfigResult } from 'get-tsconfig';
import { compileOnce } from '../compiler/esbuild.js';

type GetTsconfig = typeof import('get-tsconfig');

const TYPESCRIPT_FILE = /\.([cm]?ts|[jt]sx)$/;
/** The options that change what code does, and not just how it is checked. */
const EMIT_OPTIONS = [
  'experimentalDecorators',
  'target',
  'useDefineForClassFields',
  'jsx',
  'verbatimModuleSyntax',
];

const byFolder = new Map<string, TsConfigResult | null>();
const readFiles = new Map<string, string>();
let library: GetTsconfig | undefined;

/** `import()` will not do, because `require` cannot wait. */
function tsconfigs(): GetTsconfig {
  const url = import.meta.url;
  library ??= runScript(
    builtFile('libraries/get-tsconfig.cjs'),
    createRequire(url),
    url,
  ) as GetTsconfig;
  return library;
}

export function isTypeScript(file: string): boolean {
  return TYPESCRIPT_FILE.test(file);
}

export function tsconfigFor(folder: string): TsConfigResult | null {
  if (byFolder.has(folder)) return byFolder.get(folder) ?? null;
  try {
    byFolder.set(folder, tsconfigs().getTsconfig(folder, 'tsconfig.json', readFiles));
  } catch {
    // As tsx does. It may extend a development package, and the code may need none of it.
    byFolder.set(folder, null);
  }
  return byFolder.get(folder) ?? null;
}

/** The file's tsconfig.json, unless that is the project's, which tsx applies. */
function siblingTsconfig(file: string): TsConfigResult | undefined {
  if (!isTypeScript(file) || file.includes('/node_modules/')) return undefined;
  const own = tsconfigFor(dirname(file));
  return own && own.path !== tsconfigFor(PROJECT_FOLDER)?.path ? own : undefined;
}

/** As it is at the start: user code may change the working directory. */
export const PROJECT_FOLDER = process.cwd();

/** Where a sibling's `paths` and `baseUrl` say to look for a specifier, best first. */
export function siblingAliases(specifier: string, importer: string): string[] {
  const tsconfig = /^[./]|:/.test(specifier) ? undefined : siblingTsconfig(importer);
  return (tsconfig && tsconfigs().createPathsMatcher(tsconfig)?.(specifier)) ?? [];
}

/** Whether tsx, which would use the defaults, could get this file wrong. */
export function hasOwnOptions(file: string): boolean {
  const options = siblingTsconfig(file)?.config.compilerOptions ?? {};
  return EMIT_OPTIONS.some((name) => name in options);
}

/** Compiles with the compiler that tsx uses, and the file's own options. */
export function compileWithOwnOptions(file: string, format: 'esm' | 'cjs'): string {
  const { compilerOptions } = siblingTsconfig(file)?.config ?? {};
  const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) };
  return compileOnce(readFileSync(file), {
    format,
    loader: extname(file).replace(/^\.[cm]?/, '') as Loader,
    tsconfigRaw: JSON.stringify({ compilerOptions }),
    platform: 'node',
    target: `node${process.versions.node}`,
    sourcefile: file,
    sourcemap: 'inline',
    keepNames: true,
    define: format === 'cjs' ? { 'import.meta': JSON.stringify(meta) } : {},
  });
}
