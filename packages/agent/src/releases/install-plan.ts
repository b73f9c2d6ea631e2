import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isInsidePath } from '@troupe/release/snapshot/file-list';
import type { PackageJson } from '@troupe/release/snapshot/package-json';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { NpmLockfile, ProjectNeeds } from './project-needs.js';

const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];
const LOCAL_SPEC = /^(?:file:|link:|(?=\.{1,2}\/|\/))(.*)$/;

/** All that `npm` is shown. Releases with the same plan share one install. */
export interface InstallPlan {
  id: string;
  packageJson: PackageJson;
  lockfile: NpmLockfile | undefined;
  /** Files and folders of the project that the install reads. */
  inputs: string[];
}

function withoutTroupe<Entry extends PackageJson>(entry: Entry): Entry {
  const copy = structuredClone(entry);
  delete copy.dependencies?.[PACKAGE_NAME];
  delete copy.optionalDependencies?.[PACKAGE_NAME];
  delete copy.peerDependencies?.[PACKAGE_NAME];
  return copy;
}

/** npm looks up development packages even when told to omit them, and they may be out of reach. */
function runtimePackageJson(packageJson: PackageJson): PackageJson {
  const { devDependencies: _, version: __, scripts = {}, ...rest } = withoutTroupe(packageJson);
  const kept = Object.entries(scripts).filter(([name]) => INSTALL_SCRIPTS.includes(name));
  // An install script may run any of the others. `prepare` is for development, and needs its tools.
  const { prepare: ___, ...others } = scripts;
  return { ...rest, scripts: kept.length > 0 ? others : {} };
}

/** The lockfile with only what the run-time dependencies lead to, Troupe aside. */
function runtimeLockfile(lockfile: NpmLockfile, root: PackageJson): NpmLockfile {
  const all = lockfile.packages;
  if (!all) return lockfile;
  const packages: NonNullable<NpmLockfile['packages']> = {};
  const locate = (from: string, name: string): string | undefined => {
    const path = posix.join(from, 'node_modules', name);
    if (all[path]) return path;
    return from === '.' || from === '' ? undefined : locate(posix.dirname(from), name);
  };
  const keep = (path: string | undefined): void => {
    const entry = path === '' ? root : all[path ?? ''];
    if (path === undefined || !entry || packages[path]) return;
    const kept: NonNullable<typeof all>[string] = withoutTroupe(entry);
    packages[path] = kept;
    if (kept.link) keep(kept.resolved);
    const needed = { ...kept.dependencies, ...kept.optionalDependencies, ...kept.peerDependencies };
    for (const name of Object.keys(needed)) keep(locate(path, name));
  };
  keep('');
  for (const [path, { link, resolved }] of root.workspaces ? Object.entries(all) : []) {
    if (link && isInsidePath(resolved) && !path.endsWith(`/${PACKAGE_NAME}`)) keep(path);
  }
  return { lockfileVersion: 3, requires: true, packages } as NpmLockfile;
}

function localInputs({ folder, dependencies, packageJson }: ProjectNeeds): string[] {
  return dependencies.flatMap(([name, wanted]) => {
    const local = LOCAL_SPEC.exec(wanted)?.[1];
    if (local === undefined) return [];
    const path = posix.normalize(local).replace(/\/$/, '');
    if (isInsidePath(path) && existsSync(join(folder, path))) return path;
    if (name in (packageJson.optionalDependencies ?? {})) return [];
    throw new OperatorError(
      `The package ${name} comes from ${local}, which is not in the release. ` +
        'Put it (or its "npm pack" tarball) in the project folder, where no ignore file names it.',
    );
  });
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

export function planInstall(needs: ProjectNeeds): InstallPlan {
  const packageJson = runtimePackageJson(needs.packageJson);
  const lockfile = needs.npmLockfile && runtimeLockfile(needs.npmLockfile, packageJson);
  const local = localInputs(needs);
  // Scripts, workspaces and packages in folders may reach for any file.
  const readsAnything =
    Object.keys(packageJson.scripts ?? {}).length > 0 ||
    packageJson.workspaces ||
    local.some((path) => statSync(join(needs.folder, path)).isDirectory());
  const inputs = readsAnything
    ? readdirSync(needs.folder).filter((name) => !/^node_modules$|^\.scratch-/.test(name))
    : [...local, '.npmrc', 'yarn.lock'].filter((path) => existsSync(join(needs.folder, path)));
  // Native add-ons are built for one platform and one version of Node.js.
  const platform = [process.platform, process.arch, process.versions.modules];
  const id = hashOf(needs.folder, inputs, [packageJson, lockfile, platform]);
  return { id, packageJson, lockfile, inputs };
}
