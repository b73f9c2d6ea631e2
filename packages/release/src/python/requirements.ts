// Finds the files that a requirements.txt refers to. What its lines mean is left to uv.

import { readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

const MAX_TEXT_BYTES = 16 * 1024 * 1024;
const INCLUDE = /^(?:-[rc]|--requirement|--constraint)[\s=]*(.+)/;
const INDEX = /^(?:-[fi]|--find-links|--(?:extra-)?index-url)[\s=]*(.+)/;
const EDITABLE = /^(?:-e|--editable)[\s=]*/;
/** A path, alone or after `name @`, up to its extras, markers or options. */
const PACKAGE = /^(?:[\w.-]+ *(?:\[[^\]]*\])? *@ *)?([^[;]+?)(?:[[;]| --|$)/;

/** What an install reads from the disk, by absolute path. */
export interface Requirements {
  /** Files that say what to install, as plain text. */
  texts: Map<string, string>;
  /** Archives, and folders of source. */
  packages: string[];
  /** Folders in which packages are looked up by name. */
  indexes: string[];
}

/** The text of a file however it was saved, or undefined if there is no such file. */
export function readText(file: string, project: string): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_TEXT_BYTES)
      throw new Error(`It is over ${MAX_TEXT_BYTES / 1024 ** 2} MiB`);
    return decodeText(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    throw new OperatorError(`Cannot read ${relative(project, file)}: ${messageOf(error)}.`);
  }
}

/** Where a relative reference leads. An absolute path or a URL is the machine's, not the project's. */
export function localPaths(reference: string, ...bases: string[]): string[] {
  const path = reference
    .replace(/^(["'])(.*)\1$/, '$2')
    .replace(/^(file:\/*)?\$\{PROJECT_ROOT\}/, '.')
    .replace(/^file:/, '');
  if (path === '' || isAbsolute(path) || /^[a-z][\w+.-]*:/i.test(path)) return [];
  return bases.map((base) => resolve(base, path));
}

/** The lines of a requirements file, each whole, and with no comment. */
function linesOf(text: string): string[] {
  const lines = text.split('\n').map((line) => line.replace(/(^|\s)#.*/, ''));
  return lines
    .join('\n')
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '));
}

/** Follows a project's requirements.txt through its `-r` and `-c` lines. */
export function readRequirements(project: string): Requirements {
  const found: Requirements = { texts: new Map(), packages: [], indexes: [] };
  const files = new Set([join(project, 'requirements.txt')]);
  for (const file of files) {
    const text = readText(file, project);
    if (text === undefined) continue;
    // An editable install would point into one release, and an environment serves many.
    found.texts.set(file, text.replace(/^[ \t]*(?:-e|--editable)[ \t=]*/gm, ''));
    for (const line of linesOf(text)) {
      const [, included] = INCLUDE.exec(line) ?? [];
      const [, index] = INDEX.exec(line) ?? [];
      const [, name = ''] = PACKAGE.exec(line.replace(EDITABLE, '')) ?? [];
      if (included) for (const path of localPaths(included, dirname(file))) files.add(path);
      else if (index) found.indexes.push(...localPaths(index, dirname(file), project));
      else if (/^\.|\/|\.(whl|zip|gz) ?$/.test(name)) {
        found.packages.push(...localPaths(name.trim(), project));
      }
    }
  }
  return found;
}

/** For a watcher, which leaves it to the install to report a file that cannot be read. */
export function requirementFiles(project: string): string[] {
  try {
    return [...readRequirements(project).texts.keys()];
  } catch {
    return [];
  }
}
