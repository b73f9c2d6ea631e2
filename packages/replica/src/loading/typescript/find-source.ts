import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { isInstalled, isTypeScript, readManifest } from './source-kind.js';

/** An import names the file that `tsc` would write. These are the ones that it could come from. */
const SOURCES_OF: Record<string, string[]> = {
  '.js': ['.ts', '.tsx', '.js', '.jsx'],
  '.jsx': ['.tsx', '.ts', '.jsx'],
  '.mjs': ['.mts', '.mjs'],
  '.cjs': ['.cts', '.cjs'],
};
const IMPLIED_EXTENSIONS = ['.ts', '.tsx', '.jsx', '.js', '.json'];

/** The file behind a path that may end in `.js`, lack an extension, or name a folder. */
export function findSource(path: string): string | undefined {
  return (path.endsWith('/') ? undefined : findFile(path)) ?? findInFolder(path);
}

/** The same, for a path in a package that has no `exports`. */
export function findInPackage(specifier: string, importer: string): string | undefined {
  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
  const folders = createRequire(importer).resolve.paths(specifier);
  const folder = folders?.find((each) => existsSync(join(each, name)));
  return folder && findSource(join(folder, specifier));
}

function findFile(path: string): string | undefined {
  const extension = extname(path);
  const stem = path.slice(0, path.length - extension.length);
  const files = [
    ...(SOURCES_OF[extension] ?? [extension]).map((each) => stem + each),
    ...IMPLIED_EXTENSIONS.map((each) => path + each),
  ];
  // A published package may hold its sources beside what was built from them.
  const built = isInstalled(path) ? files.filter((file) => !isTypeScript(file)) : [];
  return [...built, ...files].find((file) => !/\.d\.[cm]?ts$/.test(file) && isFile(file));
}

function findInFolder(folder: string): string | undefined {
  const manifest = join(folder, 'package.json');
  const { main } = isFile(manifest) ? readManifest(manifest) : {};
  const mains = typeof main === 'string' ? [main, join(main, 'index')] : [];
  return [...mains, 'index'].map((entry) => findFile(join(folder, entry))).find(Boolean);
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
