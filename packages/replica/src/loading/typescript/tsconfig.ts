import { existsSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { TsConfigJson } from 'get-tsconfig';
import { library } from './libraries.js';
import { findUpwards, isInstalled } from './source-kind.js';

export type CompilerOptions = TsConfigJson.CompilerOptions;

interface Tsconfig {
  options: CompilerOptions;
  references: string[];
  includes(file: string): unknown;
  aliases(specifier: string): string[];
}

/** `tsc` reads UTF-16 too. get-tsconfig does not, but it asks this cache before it reads a file. */
class DecodedFiles extends Map<string, string> {
  override get(key: string): string | undefined {
    const [, path] = /^readFileSync:(.+):utf8$/.exec(key) ?? [];
    return path ? decodeText(readFileSync(path)) : super.get(key);
  }
}

const STANDARD_ERROR = 2;

const byPath = new Map<string, Tsconfig | undefined>();
const bySource = new Map<string, Tsconfig | undefined>();

export function compilerOptionsOf(file: string): CompilerOptions {
  return tsconfigOf(file)?.options ?? {};
}

/** Where `paths` and `baseUrl` say to look for a specifier, best first. */
export function aliasesOf(specifier: string, importer: string): string[] {
  return tsconfigOf(importer)?.aliases(specifier) ?? [];
}

function tsconfigOf(file: string): Tsconfig | undefined {
  if (!bySource.has(file)) bySource.set(file, choose(file));
  return bySource.get(file);
}

/** The nearest one, unless that leaves the file to a project that it refers to, as editors judge. */
function choose(file: string): Tsconfig | undefined {
  const path = findUpwards(dirname(file), 'tsconfig.json');
  const nearest = path ? read(path) : undefined;
  if (!nearest?.references.length || nearest.includes(file)) return nearest;
  return nearest.references.map(read).find((project) => project?.includes(file)) ?? nearest;
}

function read(path: string): Tsconfig | undefined {
  if (byPath.has(path)) return byPath.get(path);
  try {
    byPath.set(path, parse(path));
  } catch (error) {
    // Not a failure: it may extend a development package, and the code may need none of it.
    byPath.set(path, undefined);
    if (!isInstalled(path)) writeSync(STANDARD_ERROR, `Ignoring ${path}: ${messageOf(error)}\n`);
  }
  return byPath.get(path);
}

function parse(path: string): Tsconfig {
  const { parseTsconfig, createFilesMatcher, createPathsMatcher } = library('get-tsconfig');
  const config = parseTsconfig(path, new DecodedFiles());
  const references = (config.references ?? []).map((each) => resolve(dirname(path), each.path));
  return {
    options: config.compilerOptions ?? {},
    // A release holds only the projects that the application uses.
    references: references
      .map((to) => (to.endsWith('.json') ? to : join(to, 'tsconfig.json')))
      .filter(existsSync),
    includes: (file) => createFilesMatcher({ path, config })(file),
    aliases: createPathsMatcher({ path, config }) ?? (() => []),
  };
}
