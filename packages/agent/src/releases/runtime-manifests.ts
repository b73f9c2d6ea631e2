import { posix } from 'node:path';
import type { PackageJson } from '@troupe/release/snapshot/package-json';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { NpmLockfile } from './project-needs.js';

const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];
const RUNTIME_FIELDS = ['dependencies', 'optionalDependencies', 'peerDependencies'] as const;

/** The names of all that a package may import at run time. */
export function neededBy(entry: PackageJson): string[] {
  return RUNTIME_FIELDS.flatMap((field) => Object.keys(entry[field] ?? {}));
}

function without<Entry extends PackageJson>(entry: Entry, names: readonly string[]): Entry {
  const copy = structuredClone(entry);
  for (const field of RUNTIME_FIELDS) for (const name of names) delete copy[field]?.[name];
  return copy;
}

export function withInstallScripts({ scripts = {}, ...rest }: PackageJson): PackageJson {
  // An install script may run any of the others. `prepare` is for development, and needs its tools.
  const { prepare: _, ...others } = scripts;
  return { ...rest, scripts: INSTALL_SCRIPTS.some((name) => name in scripts) ? others : {} };
}

/** Managers look up development packages even when told to omit them, and they may be out of reach. */
export function runtimePackageJson(packageJson: PackageJson, omitted: string[]): PackageJson {
  const { devDependencies: _, ...rest } = without(packageJson, [PACKAGE_NAME, ...omitted]);
  return rest;
}

/**
 * npm's lockfile with only what `manifests` lead to, Troupe aside: `npm ci` refuses one that lists
 * more. They are by their path in the lockfile, where the root's is empty.
 */
export function runtimeLockfile(
  lockfile: NpmLockfile,
  manifests: ReadonlyMap<string, PackageJson>,
): NpmLockfile {
  const all = lockfile.packages;
  if (!all) return lockfile;
  const packages: NonNullable<NpmLockfile['packages']> = {};
  const locate = (from: string, name: string): string | undefined => {
    const path = posix.join(from, 'node_modules', name);
    if (all[path]) return path;
    return from === '.' || from === '' ? undefined : locate(posix.dirname(from), name);
  };
  const keep = (path: string | undefined): void => {
    if (path === undefined || packages[path]) return;
    const entry = manifests.get(path) ?? all[path];
    if (!entry) return;
    const kept: NonNullable<typeof all>[string] = without(entry, [PACKAGE_NAME]);
    packages[path] = kept;
    if (kept.link) keep(kept.resolved);
    for (const name of neededBy(kept)) keep(locate(path, name));
  };
  keep('');
  for (const [path, { link, resolved }] of Object.entries(all)) {
    const isMember = link && resolved && manifests.has(resolved);
    if (isMember && !path.endsWith(`/${PACKAGE_NAME}`)) keep(path);
  }
  return { lockfileVersion: 3, requires: true, packages } as NpmLockfile;
}
