import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';

export interface PackageJson {
  name?: string;
  version?: string;
  type?: string;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  scripts?: Record<string, string>;
  workspaces?: unknown;
  packageManager?: string;
}

const LOCAL_SPEC = /^(?:file:|link:|portal:|(?=\.{1,2}\/|\/))(.*)$/;

/** The path in a dependency such as `file:../lib`. Undefined for a range or a URL. */
export function localPathOf(wanted: unknown): string | undefined {
  return typeof wanted === 'string' ? LOCAL_SPEC.exec(wanted)?.[1] : undefined;
}

/** By name, the range or place of each package that is needed at run time, Troupe aside. */
export function runtimeDependencies(packageJson: PackageJson): [name: string, wanted: string][] {
  const { dependencies, optionalDependencies } = packageJson;
  return Object.entries({ ...dependencies, ...optionalDependencies }).filter(
    ([name]) => name !== PACKAGE_NAME,
  );
}

/** Undefined if there is no such file. */
export function readJsonFile<Content>(file: string): Content | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return JSON.parse(decodeText(readFileSync(file))) ?? undefined;
  } catch (error) {
    throw new OperatorError(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}

export function readPackageJson(folder: string): PackageJson | undefined {
  return readJsonFile(join(folder, 'package.json'));
}

/** The folder, then each one above it. */
export function foldersUpFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(parent)];
}

export function nearestPackageFolder(folder: string): string | undefined {
  return foldersUpFrom(folder).find((each) => existsSync(join(each, 'package.json')));
}

/** The folder that an import of `name` from within `folder` would find. It may be a link. */
export function installedFolder(folder: string, name: string): string | undefined {
  return foldersUpFrom(folder)
    .map((above) => join(above, 'node_modules', name))
    .find((each) => existsSync(join(each, 'package.json')));
}

/** True for the folder itself, and for all that is below it. */
export function holds(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** A path as a snapshot writes it: with forward slashes, and `.` for the folder itself. */
export function pathFrom(folder: string, path: string): string {
  return relative(folder, path).split(sep).join('/') || '.';
}

/** Troupe's own checkout holds examples, but is no part of their projects. */
export function isTroupe(folder: string | undefined): boolean {
  return folder !== undefined && readPackageJson(folder)?.name === PACKAGE_NAME;
}

export function isInstalledPath(realPath: string): boolean {
  return realPath.split(sep).includes('node_modules');
}

export function packageNameOf(specifier: string): string {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
}
