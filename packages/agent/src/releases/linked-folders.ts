import { randomUUID } from 'node:crypto';
import { readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { FILES_FOLDER } from './unpack.js';

/** A file for each, since they are provided at different times. */
const NOTES = { node: 'linked.txt', python: 'linked-python.txt' };

/** Records the folders of packages that a release's links lead to, so that no agent prunes them. */
export async function noteLinked(
  release: string,
  folders: readonly string[],
  kind: keyof typeof NOTES = 'node',
): Promise<void> {
  const scratch = join(release, `.scratch-${randomUUID()}`);
  await writeFile(scratch, folders.map((folder) => relative(release, folder)).join('\n'));
  await rename(scratch, join(release, NOTES[kind]));
}

export async function linkedFolders(release: string): Promise<string[]> {
  const read = (name: string): Promise<string> =>
    readFile(join(release, name), 'utf8').catch(() => '');
  const noted = (await Promise.all(Object.values(NOTES).map(read))).join('\n');
  // Troupe 0.1 keeps no record, and makes this one link.
  const modules = await realpath(join(release, FILES_FOLDER, 'node_modules')).catch(() => {});
  const folders = noted.split('\n').map((path) => resolve(release, path));
  return modules ? [...folders, dirname(modules)] : folders;
}
