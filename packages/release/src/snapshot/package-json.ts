import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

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
