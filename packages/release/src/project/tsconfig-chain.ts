import { readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { parse } from 'jsonc-parser';
import type { PackageLink } from '../snapshot/layout.js';
import {
  foldersUpFrom,
  holds,
  installedFolder,
  isInstalledPath,
  packageNameOf,
  readJsonFile,
} from '../snapshot/package-json.js';

/** An installed package that a tsconfig extends, with the files of it that are read. */
export interface StandIn extends PackageLink {
  files: string[];
}

export interface TsconfigChain {
  /** The user's own files. */
  files: Set<string>;
  siblings: PackageLink[];
  standIns: StandIn[];
}

const isFile = (path: string): boolean => !!statSync(path, { throwIfNoEntry: false })?.isFile();

export function nearestTsconfig(folder: string): string | undefined {
  return foldersUpFrom(folder)
    .map((above) => join(above, 'tsconfig.json'))
    .find(isFile);
}

function namedBy(file: string): { extended: string[]; referenced: string[] } {
  const texts = (values: unknown[]): string[] => values.filter((each) => typeof each === 'string');
  try {
    const { extends: extended, references = [] } = parse(decodeText(readFileSync(file)));
    const referenced = references.map(({ path }: { path?: unknown }) => path);
    return { extended: texts([extended].flat()), referenced: texts(referenced) };
  } catch {
    // Loading the application reports a tsconfig that cannot be read.
    return { extended: [], referenced: [] };
  }
}

function firstConfigAt(path: string): string | undefined {
  const found = [path, `${path}.json`, join(path, 'tsconfig.json')].find(isFile);
  return found && realpathSync(found);
}

/** As `tsc` looks: by the package's `exports`, by its `tsconfig` field, or by the plain path. */
function configInPackage(specifier: string, from: string, folder: string): string | undefined {
  try {
    const exported = createRequire(from).resolve(specifier);
    if (exported.endsWith('.json')) return exported;
  } catch {
    // A package of settings seldom has a main file.
  }
  const subpath = specifier.slice(packageNameOf(specifier).length);
  const { tsconfig = '' } = readJsonFile<{ tsconfig?: string }>(join(folder, 'package.json')) ?? {};
  return firstConfigAt(join(folder, subpath || tsconfig));
}

/**
 * These tsconfig files, all that they extend, and those of their references that lie at or above
 * one of `codeFolders`. One that is missing is left to the compiler.
 */
export function tsconfigChain(
  starts: readonly string[],
  codeFolders: readonly string[],
): TsconfigChain {
  const chain: TsconfigChain = { files: new Set(), siblings: [], standIns: [] };

  /** `within` is the installed package that holds the file, if one does. */
  function follow(file: string, way: readonly string[], within?: StandIn): void {
    if (way.includes(file) || chain.files.has(file)) return;
    if (within) within.files.push(file);
    else if (!isInstalledPath(file)) chain.files.add(file);
    const { extended, referenced } = namedBy(file);
    for (const path of chain.files.has(file) ? referenced : []) {
      const next = firstConfigAt(resolve(dirname(file), path));
      if (next && codeFolders.some((folder) => holds(dirname(next), folder))) follow(next, []);
    }
    for (const specifier of extended) {
      if (specifier.startsWith('.') || isAbsolute(specifier)) {
        const next = firstConfigAt(resolve(dirname(file), specifier));
        if (next) follow(next, [...way, file], within);
        continue;
      }
      const name = packageNameOf(specifier);
      const installed = installedFolder(dirname(file), name);
      const next = installed && configInPackage(specifier, file, installed);
      if (!next) continue;
      const link = {
        folder: within?.folder ?? dirname(file),
        name,
        target: realpathSync(installed),
      };
      const standIn = isInstalledPath(next)
        ? { ...link, files: [join(link.target, 'package.json')] }
        : undefined;
      if (standIn) chain.standIns.push(standIn);
      else chain.siblings.push(link);
      follow(next, [...way, file], standIn);
    }
  }

  for (const start of starts) follow(start, []);
  return chain;
}
