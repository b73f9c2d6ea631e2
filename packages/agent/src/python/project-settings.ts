// Finds the files that uv.lock, pyproject.toml and uv.toml refer to.

import { join } from 'node:path';
import { localPaths, type Requirements, readText } from '@troupe/release/python/requirements';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { parse } from 'smol-toml';

export const SETTINGS_FILES = ['pyproject.toml', 'uv.toml', '.python-version'];

/** All that lies at a path of keys. A list on the way stands for each of its items. */
function valuesAt(value: unknown, ...keys: string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, ...keys));
  if (value === undefined) return [];
  const [key, ...rest] = keys;
  return key === undefined ? [value] : valuesAt(Object(value)[key], ...rest);
}

export interface ProjectSettings extends Requirements {
  /** True if the project says which version of Python it wants. */
  choosesPython: boolean;
}

/** Reads those of `names` that the project has. */
export function readSettings(project: string, names: readonly string[]): ProjectSettings {
  const texts = new Map<string, string>();
  for (const name of names) {
    const text = readText(join(project, name), project);
    if (text !== undefined) texts.set(join(project, name), text);
  }
  const toml = (name: string): unknown => {
    try {
      return parse(texts.get(join(project, name)) ?? '');
    } catch (error) {
      // The rest of the message quotes the file, which may hold a password.
      const [problem] = messageOf(error).split('\n');
      throw new OperatorError(`Cannot read ${name}, line ${Object(error).line}: ${problem}.`);
    }
  };
  const paths = (values: unknown[]): string[] =>
    values.flatMap((value) => (typeof value === 'string' ? localPaths(value, project) : []));

  const pyproject = toml('pyproject.toml');
  const sources = valuesAt(toml('uv.lock'), 'package', 'source');
  const uv = [toml('uv.toml'), valuesAt(pyproject, 'tool', 'uv')];
  const locked = ['path', 'directory', 'editable', 'virtual'].flatMap((kind) =>
    valuesAt(sources, kind),
  );
  // The project itself is not installed. uv builds it only to learn dependencies that are computed.
  const isBuilt = valuesAt(pyproject, 'project', 'dynamic').some((field) =>
    /dependencies/.test(`${field}`),
  );
  return {
    texts,
    packages: paths(locked).filter((path) => path !== project || isBuilt),
    indexes: paths([
      ...valuesAt(sources, 'registry'),
      ...valuesAt([uv, valuesAt(uv, 'pip')], 'find-links'),
      ...valuesAt(uv, 'index', 'url'),
    ]),
    choosesPython:
      texts.has(join(project, '.python-version')) ||
      valuesAt(pyproject, 'project', 'requires-python').length > 0,
  };
}
