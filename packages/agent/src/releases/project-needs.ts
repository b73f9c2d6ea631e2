import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOCKFILES } from '@troupe/release/snapshot/ignore-rules';
import {
  foldersUpFrom,
  type PackageJson,
  readJsonFile,
  readPackageJson,
} from '@troupe/release/snapshot/package-json';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';

export interface NpmLockfile {
  packages?: Record<string, PackageJson & { resolved?: string; link?: boolean }>;
}

/** What a release's package.json and lockfile ask for. */
export interface ProjectNeeds {
  folder: string;
  packageJson: PackageJson;
  /** By name, the range or place of each package that it needs at run time. */
  dependencies: [name: string, wanted: string][];
  lockfileName: string | undefined;
  /** Undefined for the lockfiles of other package managers. */
  npmLockfile: NpmLockfile | undefined;
}

export function readProjectNeeds(folder: string): ProjectNeeds {
  const packageJson = readPackageJson(folder) ?? {};
  const lockfileName = LOCKFILES.find((name) => existsSync(join(folder, name)));
  const { dependencies, optionalDependencies } = packageJson;
  return {
    folder,
    packageJson,
    dependencies: Object.entries({ ...dependencies, ...optionalDependencies }).filter(
      ([name]) => name !== PACKAGE_NAME,
    ),
    lockfileName,
    npmLockfile: lockfileName?.endsWith('.json')
      ? readJsonFile(join(folder, lockfileName))
      : undefined,
  };
}

/** The package that an import of `name` from within `folder` would find. */
function findInstalled(folder: string, name: string): PackageJson | undefined {
  for (const above of foldersUpFrom(folder)) {
    const found = readPackageJson(join(above, 'node_modules', name));
    if (found) return found;
  }
  return undefined;
}

function lockedVersion(needs: ProjectNeeds, name: string): string | undefined {
  return needs.npmLockfile?.packages?.[`node_modules/${name}`]?.version;
}

/** True if the folder that was deployed is here, asks for the same packages, and has them. */
export function originCanLend(needs: ProjectNeeds, origin: string): boolean {
  const read = (folder: string): string | undefined => {
    const file = join(folder, needs.lockfileName ?? 'package.json');
    return existsSync(file) ? readFileSync(file, 'latin1') : undefined;
  };
  // A workspace's own packages lie within its folder, where the release's copy of it has none.
  const locked = Object.keys(needs.npmLockfile?.packages ?? {});
  if (locked.some((path) => /^(?!\.\.\/|node_modules\/).*\/node_modules\//.test(path)))
    return false;
  try {
    if (!existsSync(origin) || read(origin) !== read(needs.folder)) return false;
    return needs.dependencies.every(([name]) => {
      const installed = findInstalled(origin, name);
      if (!installed) return name in (needs.packageJson.optionalDependencies ?? {});
      return installed.version === (lockedVersion(needs, name) ?? installed.version);
    });
  } catch {
    // It belongs to another user, or an install is under way in it.
    return false;
  }
}

/** True if imports from `folder` find every package, in the locked version or the wanted range. */
export function installHasAll(needs: ProjectNeeds, folder: string): boolean {
  return needs.dependencies.every(([name, wanted]) => {
    const version = findInstalled(folder, name)?.version;
    // A path, a URL or an alias may be anything, whatever its name and version say.
    if (version === undefined || /[:/]/.test(wanted)) return false;
    const locked = lockedVersion(needs, name);
    return locked === undefined ? isInRange(version, wanted) : version === locked;
  });
}

/** Knows the ranges that npm itself writes. Any other is left for npm to judge. */
export function isInRange(version: string, range: string): boolean {
  if (range === version || range === '*' || range === '' || range === 'latest') return true;
  const [, operator, digits] = /^(\^|~|>=)?(\d+(?:\.\d+){0,2})$/.exec(range) ?? [];
  if (!digits || version.includes('-')) return false;
  const least = digits.split('.').map(Number);
  const found = version.split('.').map(Number);
  const differsAt = least.findIndex((part, index) => part !== found[index]);
  if (differsAt === -1) return true;
  if (!operator || (found[differsAt] ?? 0) < (least[differsAt] ?? 0)) return false;
  if (operator === '>=') return true;
  // A caret holds the parts up to the first that is not zero; a tilde holds two.
  return operator === '~' ? differsAt === 2 : least.slice(0, differsAt).some((part) => part > 0);
}
