import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, extname, resolve } from 'node:path';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { Loader, OnLoadResult, OnResolveResult, PluginBuild } from 'esbuild';
import type { Dependency, PackageLink } from '../snapshot/layout.js';
import {
  holds,
  installedFolder,
  isInstalledPath,
  isTroupe,
  nearestPackageFolder,
  packageNameOf,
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
const URL_PATH = /\bURL\(\s*['"`](\.\.?\/[^'"`\n]*)['"`]\s*,\s*import\.meta\.url/;
const REQUIRED_PATH = /(?:\brequire|\b(?:require|meta)\.resolve)\(\s*['"`](\.\.?\/[^'"`\n]*)['"`]/;
/** What the compiler does not follow: a URL, a `resolve`, and a `require` from `createRequire`. */
const NAMED_PATH = new RegExp(`${URL_PATH.source}|${REQUIRED_PATH.source}`, 'g');
const COMMENT_LINE = /^[ \t]*(\/\/|\/?\*).*/gm;

/** What an application's code refers to, leaving aside packages that were installed. Real paths. */
export interface Trace {
  imported: Set<string>;
  /** Other files and folders, as in `new URL('../labels.txt', import.meta.url)`. */
  named: Set<string>;
  /** Packages that are imported by name, through a link in `node_modules`. */
  links: PackageLink[];
}

type FoundFiles = Omit<Trace, 'links'>;

/**
 * Follows imports from `module`, and from the main file of each of `siblings`, as the compiler
 * resolves them: through `paths` and `exports`, and past imports of types. It runs no code.
 */
export async function traceImports(
  module: string,
  siblings: readonly PackageLink[],
): Promise<Trace> {
  const { build } = await import('esbuild');
  const found: FoundFiles = { imported: new Set(), named: new Set() };
  const byName = new Map<string, Dependency>();
  const mains = new Map(siblings.map((link) => [`sibling:${link.target}`, link]));
  const isExample = isTroupe(nearestPackageFolder(dirname(module)));
  const setup = (bundler: PluginBuild): void => {
    bundler.onResolve({ filter: /^sibling:/ }, ({ path }) =>
      resolveMain(bundler, mains.get(path) as PackageLink),
    );
    // Resolving is left to esbuild: each `bundler.resolve` would read the folders anew.
    bundler.onResolve({ filter: /^[^./]/ }, ({ path, resolveDir: folder, pluginData }) => {
      const name = packageNameOf(path);
      if (isExample || name === PACKAGE_NAME || isBuiltin(path)) return { external: true };
      if (!pluginData) byName.set(`${folder}\0${name}`, { folder, name });
      return undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'file' }, ({ path }) => load(path, found));
  };
  await build({
    stdin: {
      contents: [module, ...mains.keys()].map(importOf).join(''),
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
  return { ...found, links: [...byName.values()].flatMap(linkOf) };
}

function importOf(path: string): string {
  return `\nimport(${JSON.stringify(path)});`;
}

/** From within the sibling, because pnpm and Yarn put a copy of a `file:` folder in `node_modules`. */
async function resolveMain(bundler: PluginBuild, sibling: PackageLink): Promise<OnResolveResult> {
  const from = { resolveDir: sibling.target, kind: 'import-statement', pluginData: true } as const;
  for (const specifier of [sibling.name, './']) {
    const { path } = await bundler.resolve(specifier, from);
    if (path && holds(sibling.target, path)) return { path };
  }
  return { external: true };
}

/** Nothing for a package that was installed, or for a name that `paths` resolves. */
function linkOf({ folder: importer, name }: Dependency): PackageLink[] {
  const installed = installedFolder(importer, name);
  const target = installed && realpathSync(installed);
  if (!target || isInstalledPath(target)) return [];
  return [{ folder: nearestPackageFolder(importer) ?? importer, name, target }];
}

function load(file: string, found: FoundFiles): OnLoadResult {
  const loader = LOADERS[extname(file)];
  if (isInstalledPath(file)) return { contents: '' };
  found.imported.add(file);
  if (!loader) return { contents: '', loader: 'empty' };
  let contents = readFileSync(file, 'utf8');
  for (const [, url, required] of contents.replace(COMMENT_LINE, '').matchAll(NAMED_PATH)) {
    const specifier = url ?? required ?? '';
    const path = resolve(dirname(file), specifier);
    if (required || extname(path) in LOADERS) contents += importOf(specifier);
    // A folder above the file is a base for other paths, and may be a whole disk.
    else if (existsSync(path) && !holds(path, file)) found.named.add(realpathSync(path));
  }
  return { contents, loader };
}
