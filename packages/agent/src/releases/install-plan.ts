import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MANAGER_FILES } from '@troupe/release/project/package-managers';
import { filesNamedBySettings } from '@troupe/release/project/workspace';
import { isInsidePath } from '@troupe/release/snapshot/file-list';
import { localPathOf, type PackageJson, pathFrom } from '@troupe/release/snapshot/package-json';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { NpmLockfile, ProjectNeeds } from './project-needs.js';
import { runtimeLockfile, runtimePackageJson, withInstallScripts } from './runtime-manifests.js';

/** What an agent adds to a release's files. */
export const AGENTS_OWN = /^node_modules$|^\.scratch-/;

/** All that a package manager is shown. Releases with the same plan share one install. */
export interface InstallPlan {
  id: string;
  /** Files and folders of the release that the install reads. */
  inputs: string[];
  /** True if that is all of them, so that the install has working copies of the siblings. */
  readsAll: boolean;
  /** By folder, each package.json with only what is to be installed. */
  runtime: Map<string, PackageJson>;
  /** The same with every dependency, as the lockfile knows them. */
  asLocked: Map<string, PackageJson>;
  npmLockfile: NpmLockfile | undefined;
}

function localInputs({ files, dependencies }: ProjectNeeds): string[] {
  return dependencies.flatMap(({ folder, name, wanted, isOptional }) => {
    const local = localPathOf(wanted);
    if (local === undefined) return [];
    const path = posix.join(folder, local).replace(/\/$/, '');
    if (!posix.isAbsolute(local) && isInsidePath(path) && existsSync(join(files, path)))
      return path;
    if (isOptional) return [];
    throw new OperatorError(
      `The package ${name} comes from ${local}, which is not in the release. ` +
        'Name it by a relative path, and see that no ignore file names it.',
    );
  });
}

async function settingsOf({ files, root, manager, lockfileName }: ProjectNeeds): Promise<string[]> {
  // npm is given a lockfile of the plan's making.
  const lockfile = manager === 'npm' ? [] : (lockfileName ?? []);
  const names = [MANAGER_FILES[manager].settings, lockfile].flat();
  const named = (await filesNamedBySettings(join(files, root))).map((at) => pathFrom(files, at));
  return [...names.map((name) => posix.join(root, name)), ...named.filter(isInsidePath)];
}

function hashOf(folder: string, inputs: readonly string[], settings: unknown): string {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  const add = (path: string): void => {
    const file = join(folder, path);
    if (!statSync(file, { throwIfNoEntry: false })?.isDirectory()) {
      hash.update(`\0${path}\0`).update(existsSync(file) ? readFileSync(file) : '');
      return;
    }
    for (const entry of readdirSync(file, { withFileTypes: true })) {
      if (!entry.isSymbolicLink()) add(`${path}/${entry.name}`);
    }
  };
  inputs.forEach(add);
  return hash.digest('hex').slice(0, 16);
}

/** With `withCode`, the install has all of the release's files, whether or not it reads them. */
export async function planInstall(needs: ProjectNeeds, withCode: boolean): Promise<InstallPlan> {
  const { files, root, packages } = needs;
  const asLocked = new Map<string, PackageJson>();
  const runtime = new Map<string, PackageJson>();
  for (const { folder, packageJson, omitted, isWhole } of packages) {
    const locked = withInstallScripts(isWhole ? packageJson : { ...packageJson, scripts: {} });
    // Members ask for each other by version. The root's would only make each bump a new install.
    if (folder === root) delete locked.version;
    asLocked.set(folder, locked);
    runtime.set(folder, runtimePackageJson(locked, omitted));
  }
  const byLockedPath = [...runtime].map(([at, each]) => [posix.relative(root, at), each] as const);
  const npmLockfile =
    needs.npmLockfile && runtimeLockfile(needs.npmLockfile, new Map(byLockedPath));

  const local = localInputs(needs);
  // Scripts and packages in folders may reach for any file.
  const readsAll =
    withCode ||
    [...runtime.values()].some(({ scripts = {} }) => Object.keys(scripts).length > 0) ||
    local.some((path) => statSync(join(files, path)).isDirectory());
  const inputs = readsAll
    ? readdirSync(files).filter((name) => !AGENTS_OWN.test(name))
    : [...local, ...(await settingsOf(needs))].filter((path) => existsSync(join(files, path)));
  // Native add-ons are built for one platform and one version of Node.js.
  const platform = [process.platform, process.arch, process.versions.modules];
  const others = [...runtime].filter(([folder]) => folder !== '.');
  const id = hashOf(files, inputs, [runtime.get('.'), npmLockfile, platform, ...others]);
  return { id, inputs, readsAll, runtime, asLocked, npmLockfile };
}
