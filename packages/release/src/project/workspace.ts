import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { decodeText } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { localPathOf, readPackageJson } from '../snapshot/package-json.js';

type Settings = Record<string, unknown>;

/** The package.json of a workspace's root, with what pnpm keeps elsewhere laid over it. */
async function settingsOf(root: string): Promise<Settings> {
  const packageJson: Settings = { ...readPackageJson(root) };
  const settings = { ...packageJson, ...Object(packageJson.pnpm) };
  const file = join(root, 'pnpm-workspace.yaml');
  if (!existsSync(file)) return settings;
  const { parse } = await import('yaml');
  try {
    const text = decodeText(readFileSync(file)).replace(/\r\n?/g, '\n');
    const pnpm: Settings = Object(parse(text));
    return { ...settings, ...pnpm, workspaces: pnpm.packages ?? settings.workspaces };
  } catch (error) {
    throw new OperatorError(`Cannot read ${file}: ${messageOf(error)}`);
  }
}

/** The folders of the packages that `root` names as its workspaces. Empty if it names none. */
export async function workspaceMembers(root: string): Promise<string[]> {
  const { workspaces } = await settingsOf(root);
  const patterns: unknown = Object(workspaces).packages ?? workspaces;
  if (!Array.isArray(patterns)) return [];
  const { glob } = await import('tinyglobby');
  const manifests = await glob(
    patterns.map((pattern) => String(pattern).replace(/\/?$/, '/package.json')),
    { cwd: root, ignore: ['**/node_modules/**'], expandDirectories: false },
  );
  const folders = manifests.map((manifest) => dirname(resolve(root, manifest)));
  return folders.filter((folder) => folder !== root).sort();
}

/** The patches and tarballs that the settings at `root` name, for its package manager to read. */
export async function filesNamedBySettings(root: string): Promise<string[]> {
  const { patchedDependencies, overrides, resolutions } = await settingsOf(root);
  const replacements = Object.values({ ...Object(overrides), ...Object(resolutions) });
  const paths = [...Object.values(Object(patchedDependencies)), ...replacements.map(localPathOf)];
  return paths.flatMap((path) => (typeof path === 'string' ? resolve(root, path) : []));
}
