import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type PackageManager, packageManagerOf } from '@troupe/release/project/package-managers';
import type { Dependency, Install, Layout } from '@troupe/release/snapshot/layout';
import {
  installedFolder,
  type PackageJson,
  readJsonFile,
  readPackageJson,
  runtimeDependencies,
} from '@troupe/release/snapshot/package-json';
import { isInRange } from './version-range.js';

export interface NpmLockfile {
  packages?: Record<string, PackageJson & { resolved?: string; link?: boolean }>;
}

interface OwnPackage {
  folder: string;
  packageJson: PackageJson;
  /** The dependencies that are not to be installed. */
  omitted: string[];
  /** False for a workspace's root of which only a few files were shipped. */
  isWhole: boolean;
}

interface Wanted extends Dependency {
  wanted: string;
  isOptional: boolean;
}

/** What one install of a release has to provide. Its folders are relative to `files`. */
export interface ProjectNeeds {
  /** The release's copy of the snapshot's root. */
  files: string;
  /** The folder of the lockfile. */
  root: string;
  /** The root, then its members. */
  packages: OwnPackage[];
  /** What they need at run time, and the release does not link by itself. */
  dependencies: Wanted[];
  manager: PackageManager;
  lockfileName: string | undefined;
  /** Undefined for the lockfiles of other package managers. */
  npmLockfile: NpmLockfile | undefined;
}

export function readProjectNeeds(files: string, layout: Layout, install: Install): ProjectNeeds {
  const { root } = install;
  const members = install.members.filter((at) => existsSync(join(files, at, 'package.json')));
  const namesAt = (list: readonly Dependency[], at: string): string[] =>
    list.filter(({ folder }) => folder === at).map(({ name }) => name);
  const packages = [root, ...members].map((folder) => ({
    folder,
    packageJson: readPackageJson(join(files, folder)) ?? {},
    omitted: namesAt(layout.omitted, folder),
    isWhole: folder !== root || folder === layout.project || members.length === 0,
  }));
  const dependencies = packages.flatMap(({ folder, packageJson, omitted }) => {
    const provided = [...omitted, ...namesAt(layout.siblings, folder)];
    return runtimeDependencies(packageJson)
      .filter(([name]) => !provided.includes(name))
      .map(([name, wanted]) => {
        const isOptional = name in (packageJson.optionalDependencies ?? {});
        return { folder, name, wanted, isOptional };
      });
  });
  const { manager, lockfileName } = packageManagerOf(join(files, root));
  const npmLockfile =
    manager === 'npm' && lockfileName
      ? readJsonFile<NpmLockfile>(join(files, root, lockfileName))
      : undefined;
  return { files, root, packages, dependencies, manager, lockfileName, npmLockfile };
}

/** The package that an import of `name` from within `folder` would find. */
export function findInstalled(folder: string, name: string): PackageJson | undefined {
  const found = installedFolder(folder, name);
  return found === undefined ? undefined : readPackageJson(found);
}

function lockedVersion(needs: ProjectNeeds, { folder, name }: Dependency): string | undefined {
  const lockedAt = (at: string) =>
    needs.npmLockfile?.packages?.[posix.join(at, 'node_modules', name)];
  return (lockedAt(posix.relative(needs.root, folder)) ?? lockedAt(''))?.version;
}

/** True if `lender`, a folder laid out as the release is, asks for the same packages and has them. */
export function canLend(needs: ProjectNeeds, lender: string): boolean {
  const { files, root, lockfileName, packages } = needs;
  const read = (file: string): string | undefined =>
    existsSync(file) ? readFileSync(file, 'latin1') : undefined;
  const compared = lockfileName
    ? [join(root, lockfileName)]
    : packages.map(({ folder }) => join(folder, 'package.json'));
  try {
    if (!existsSync(join(lender, root))) return false;
    if (compared.some((path) => read(join(lender, path)) !== read(join(files, path)))) return false;
    return needs.dependencies.every((dependency) => {
      const installed = findInstalled(join(lender, dependency.folder), dependency.name);
      if (!installed) return dependency.isOptional;
      return installed.version === (lockedVersion(needs, dependency) ?? installed.version);
    });
  } catch {
    // It belongs to another user, or an install is under way in it.
    return false;
  }
}

/** True if imports from `folder` find every package, in the locked version or the wanted range. */
export function installHasAll(needs: ProjectNeeds, folder: string): boolean {
  return needs.dependencies.every((dependency) => {
    // Only its own package manager knows which versions another kind of lockfile holds.
    if (needs.lockfileName && !needs.npmLockfile) return false;
    const version = findInstalled(folder, dependency.name)?.version;
    // A path, a URL or an alias may be anything, whatever its name and version say.
    if (version === undefined || /[:/]/.test(dependency.wanted)) return false;
    const locked = lockedVersion(needs, dependency);
    return locked === undefined ? isInRange(version, dependency.wanted) : version === locked;
  });
}
