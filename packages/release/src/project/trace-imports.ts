import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, extname, resolve, sep } from 'node:path';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { Loader, OnLoadResult, OnResolveArgs, PluginBuild } from 'esbuild';
import type { Dependency, PackageLink } from '../snapshot/layout.js';
import {
  holds,
  installedFolder,
  isTroupe,
  nearestPackageFolder,
} from '../snapshot/package-json.js';

const LOADERS: Record<string, Loader> = {
  '.ts': 'ts',
  '.mts': 'ts',
  '.cts': 'ts',
  '.tsx': 'tsx',
  '.js': 'jsx',
  '.mjs': 'js',
  '.cjs': 'js',
  '.jsx': 'jsx',
};
/** What the compiler does not follow: a URL, a `resolve`, and a `require` from `createRequire`. */
const NAMED_PATH =
  /\bURL\(\s*['"`](\.\.?\/[^'"`\n]*)['"`]\s*,\s*import\.meta\.url|(?:\brequire|\b(?:require|meta)\.resolve)\(\s*['"`](\.\.?\/[^'"`\n]*)['"`]/g;
const COMMENT_LINE = /^[ \t]*(\/\/|\/?\*).*/gm;

/** What an application's code refers to, leaving aside packages that were installed. Real paths. */
export interface Trace {
  imported: Set<string>;
  /** Other files and folders, as in `new URL('../labels.txt', import.meta.url)`. */
  named: Set<string>;
  /** Packages that are imported by name, through a link in `node_modules`. */
  links: PackageLink[];
}

export function isInstalledPath(realPath: string): boolean {
  return realPath.split(sep).includes('node_modules');
}

export function packageNameOf(specifier: string): string {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
}

/**
 * Follows imports from `module`, and from the main file of each of `packages`, as the compiler
 * resolves them: through `paths` and `exports`, and past imports of types. It runs no code.
 */
export async function traceImports(
  module: string,
  packages: readonly Dependency[],
): Promise<Trace> {
  const { build } = await import('esbuild');
  const trace: Trace = { imported: new Set(), named: new Set(), links: [] };
  const setup = (bundler: PluginBuild): void => {
    bundler.onResolve({ filter: /^package:/ }, async ({ path }) => {
      const { folder, name } = packages[Number(path.slice('package:'.length))] as Dependency;
      return bundler.resolve(name, { resolveDir: folder, kind: 'import-statement' });
    });
    bundler.onResolve({ filter: /^[^./]/ }, async (request) => {
      if (request.pluginData) return undefined;
      const path = await resolveOwn(bundler, request, trace);
      return path ? { path } : { external: true };
    });
    bundler.onLoad({ filter: /./, namespace: 'file' }, ({ path }) => load(path, trace));
  };
  await build({
    stdin: {
      contents: [module, ...packages.map((_, index) => `package:${index}`)].map(importOf).join(''),
      resolveDir: dirname(module),
    },
    absWorkingDir: dirname(module),
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
    // As Node.js resolves: a bundler would prefer `module`.
    conditions: [],
    mainFields: ['main'],
    logLevel: 'silent',
    plugins: [{ name: 'trace', setup }],
  }).catch((error: { errors?: unknown }) => {
    // A mistake in the code stops the trace only at that file. Loading the application reports it.
    if (!error.errors) throw error;
  });
  return trace;
}

function importOf(path: string): string {
  return `\nimport(${JSON.stringify(path)});`;
}

/** The file that a bare specifier leads to, if it is the user's own code. */
async function resolveOwn(
  bundler: PluginBuild,
  { path: specifier, resolveDir, importer, kind }: OnResolveArgs,
  trace: Trace,
): Promise<string | undefined> {
  const name = packageNameOf(specifier);
  const folder = nearestPackageFolder(resolveDir) ?? resolveDir;
  if (name === PACKAGE_NAME || isTroupe(folder)) return undefined;
  const found = await bundler.resolve(specifier, { resolveDir, importer, kind, pluginData: true });
  if (found.external || !found.path || isInstalledPath(found.path)) return undefined;
  const installed = installedFolder(resolveDir, name);
  const target = installed && realpathSync(installed);
  if (target && holds(target, found.path)) trace.links.push({ folder, name, target });
  return found.path;
}

function load(file: string, trace: Trace): OnLoadResult {
  const loader = LOADERS[extname(file)];
  if (isInstalledPath(file)) return { contents: '' };
  trace.imported.add(file);
  if (!loader) return { contents: '', loader: 'empty' };
  let contents = readFileSync(file, 'utf8');
  for (const [, url, required] of contents.replace(COMMENT_LINE, '').matchAll(NAMED_PATH)) {
    const specifier = url ?? required ?? '';
    const path = resolve(dirname(file), specifier);
    if (required || extname(path) in LOADERS) contents += importOf(specifier);
    // A folder above the file is a base for other paths, and may be a whole disk.
    else if (existsSync(path) && !holds(path, file)) trace.named.add(realpathSync(path));
  }
  return { contents, loader };
}
