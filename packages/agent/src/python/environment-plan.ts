import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isMadeByPython } from '@troupe/release/python/made-by-python';
import { localPaths, readRequirements } from '@troupe/release/python/requirements';
import { isNeverShipped } from '@troupe/release/snapshot/ignore-rules';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { readSettings, SETTINGS_FILES } from './project-settings.js';

const MAX_FILES = 100_000;
const INDEX_ENTRY = /\.(whl|zip|tar\.\w+|tgz|html?)$/;
/** An index has its files at the top, or in a folder for each package. */
const INDEX_DEPTH = 2;
export const CREDENTIAL = /^UV_.*(USERNAME|PASSWORD|TOKEN)$/;

export type List = 'uv.lock' | 'requirements.txt';

/** All that uv is shown, by absolute path. Releases with the same `id` share one environment. */
export interface EnvironmentPlan {
  id: string;
  list: List;
  project: string;
  texts: Map<string, string>;
  files: string[];
  /** Folders that must be there, even if they are empty. */
  folders: string[];
  choosesPython: boolean;
}

export async function planEnvironment(
  project: string,
  list: List,
  env: NodeJS.ProcessEnv,
  stateDir: string,
): Promise<EnvironmentPlan> {
  const isLocked = list === 'uv.lock';
  const settings = readSettings(project, isLocked ? [list, ...SETTINGS_FILES] : SETTINGS_FILES);
  if (isLocked && !settings.texts.has(join(project, 'pyproject.toml'))) {
    throw new OperatorError(
      'The project has a uv.lock, but not the pyproject.toml that it was made from.',
    );
  }
  const parts = isLocked ? [settings] : [settings, readRequirements(project)];
  const texts = new Map(parts.flatMap((part) => [...part.texts]));
  const links = (env.UV_FIND_LINKS ?? '').split(',').flatMap((link) => localPaths(link, project));
  const limits = `${env.UV_CONSTRAINT ?? ''} ${env.UV_OVERRIDE ?? ''}`.split(' ');

  const found = new Set<string>();
  const folders: string[] = [];
  const add = async (path: string, depth: number, wanted = /^/): Promise<void> => {
    const stats = await stat(path).catch(() => undefined);
    if (stats?.isFile() && wanted.test(path)) found.add(path);
    if (!stats?.isDirectory() || depth === 0) return;
    if (path === resolve(stateDir) || isMadeByPython(path)) return;
    if (folders.push(path) + found.size > MAX_FILES) {
      throw new OperatorError(`The folders that ${list} names hold over ${MAX_FILES} files.`);
    }
    for (const entry of await readdir(path, { withFileTypes: true })) {
      // A link to a folder may lead in a circle.
      const below = entry.isSymbolicLink() ? 0 : depth - 1;
      if (!isNeverShipped(entry.name)) await add(join(path, entry.name), below, wanted);
    }
  };
  for (const path of limits.flatMap((file) => localPaths(file, project))) await add(path, 0);
  for (const path of new Set(parts.flatMap(({ packages }) => packages))) await add(path, Infinity);
  for (const path of new Set([...links, ...parts.flatMap(({ indexes }) => indexes)])) {
    await add(path, INDEX_DEPTH, INDEX_ENTRY);
  }

  const files = [...found].filter((path) => !texts.has(path)).sort();
  const plan = { list, project, texts, files, folders, choosesPython: settings.choosesPython };
  return { ...plan, id: await idOf(plan, env) };
}

async function idOf(
  { project, texts, files }: Omit<EnvironmentPlan, 'id'>,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  // Another index or version of Python makes another environment. Another password does not.
  const settings = Object.keys(env)
    .filter((name) => name.startsWith('UV_') && !CREDENTIAL.test(name))
    .sort()
    .map((name) => [name, env[name]]);
  const hash = createHash('sha256').update(
    JSON.stringify([process.platform, process.arch, settings]),
  );
  for (const [path, text] of texts) hash.update(`\0${relative(project, path)}\0${text.trimEnd()}`);
  for (const path of files) {
    hash.update(`\0${relative(project, path)}\0`);
    for await (const chunk of createReadStream(path)) hash.update(chunk);
  }
  return hash.digest('hex').slice(0, 16);
}
