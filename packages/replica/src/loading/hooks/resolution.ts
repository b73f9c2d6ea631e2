// What Troupe adds to Node.js's resolution, for `import` and `require` alike. An application gets
// the running copy of Troupe, whichever one it has installed, if any. Sources are found as `tsc`
// finds them. A package that is not installed is looked for beside Troupe, so that a lone file can
// import zod.
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import { findInPackage, findSource } from '../typescript/find-source.js';
import { isInstalled, isTypeScript } from '../typescript/source-kind.js';
import { aliasesOf } from '../typescript/tsconfig.js';

const NOT_FOUND = ['MODULE_NOT_FOUND', 'ERR_MODULE_NOT_FOUND', 'ERR_UNSUPPORTED_DIR_IMPORT'];

/** Stands for the importer of an entry, and of a module that is not a file. */
export const PROJECT_FILE = join(process.cwd(), 'package.json');

export function isTroupe(specifier: string): boolean {
  return specifier === PACKAGE_NAME || specifier.startsWith(`${PACKAGE_NAME}/`);
}

export function isPath(specifier: string): boolean {
  return /^\.\.?(\/|$)/.test(specifier) || isAbsolute(specifier);
}

export function isPackage(specifier: string): boolean {
  return /^[\w@][^:]*$/.test(specifier);
}

/** The file that a TypeScript importer means. It counts before anything that Node.js would find. */
export function resolveFirst(specifier: string, importer: string): string | undefined {
  if (!isTypeScript(importer)) return undefined;
  return isPath(specifier) ? findPath(specifier, importer) : findAlias(specifier, importer);
}

/** The file that any importer means, once Node.js has failed with `error`. */
export function resolveLast(
  specifier: string,
  importer: string,
  error: unknown,
): string | undefined {
  if (isPath(specifier)) return findPath(specifier, importer);
  // `tsc` also applies a project's `paths` to the files that it imports from outside its folder.
  const aliased = isInstalled(importer)
    ? undefined
    : (findAlias(specifier, importer) ?? findAlias(specifier, PROJECT_FILE));
  const { code = '', url, message } = error as NodeJS.ErrnoException & { url?: string };
  if (aliased || !NOT_FOUND.includes(code)) return aliased;
  // A package's `exports` or `imports` may name the JavaScript that a source would compile to.
  const missing = url ? fileURLToPath(url) : /^Cannot find module '(\/.*?)'/.exec(message)?.[1];
  const source = missing && findSource(missing);
  return source || (isPackage(specifier) ? findInPackage(specifier, importer) : undefined);
}

function findPath(specifier: string, importer: string): string | undefined {
  const isFolder = /(^|\/)\.{0,2}$/.test(specifier);
  return findSource(resolve(dirname(importer), specifier) + (isFolder ? '/' : ''));
}

function findAlias(specifier: string, importer: string): string | undefined {
  if (specifier.startsWith('node:')) return undefined;
  return aliasesOf(specifier, importer).map(findSource).find(Boolean);
}
