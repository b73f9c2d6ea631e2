import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { dirname, join, posix, relative, sep } from 'node:path';
import { isInsidePath } from '@troupe/release/snapshot/file-list';
import { foldersUpFrom, localPathOf } from '@troupe/release/snapshot/package-json';
import { inParallel } from '@troupe/shared/async/in-parallel';
import { shortHash } from '@troupe/shared/bytes/hash';
import { installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { makeFolderOnce } from './atomic-folder.js';
import type { Lender } from './find-lender.js';
import type { ProjectNeeds } from './project-needs.js';

/** By name, where each package of one `node_modules` is. */
export type Packages = Map<string, string>;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function packagesIn(folder: string): Packages {
  const modules = join(folder, 'node_modules');
  const names = namesIn(modules)
    .filter((name) => name === '.bin' || !name.startsWith('.'))
    .flatMap((name) =>
      name.startsWith('@') ? namesIn(join(modules, name)).map((inner) => `${name}/${inner}`) : name,
    );
  return new Map(names.map((name) => [name, join(modules, name)]));
}

/** Each package that imports from within `folder` would find, hoisted ones too. */
export function packagesSeenFrom(folder: string): Packages {
  return new Map(
    foldersUpFrom(folder)
      .reverse()
      .flatMap((above) => [...packagesIn(above)]),
  );
}

/** A workspace or a `file:` folder is the user's own code, and must be the release's copy of it. */
function inRelease(target: string, lender: string, files: string): string {
  if (!existsSync(target) || !lstatSync(target).isSymbolicLink()) return target;
  const steps = relative(realpathSync(lender), realpathSync(target)).split(sep);
  return steps[0] === '..' || steps.includes('node_modules') ? target : join(files, ...steps);
}

/** The folders of the release that may have a `node_modules` of their own. */
export function packageFolders({ files, packages, dependencies }: ProjectNeeds): string[] {
  const local = dependencies
    .flatMap(({ folder, wanted }) => {
      const path = localPathOf(wanted);
      return path === undefined ? [] : posix.join(folder, path, 'package.json');
    })
    .filter((manifest) => isInsidePath(manifest) && existsSync(join(files, manifest)));
  return [...packages.map(({ folder }) => folder), ...local.map(posix.dirname)];
}

/** What the lender has for one folder of the release. */
export function borrowPackages(needs: ProjectNeeds, lender: Lender, folder: string): Packages {
  const there = join(lender.folder, folder);
  // What lies above one of the agent's installs belongs to strangers.
  const seesAbove = folder === needs.root && !lender.isInstalled;
  const packages = seesAbove ? packagesSeenFrom(there) : packagesIn(there);
  if (lender.hasSameCode) return packages;
  return new Map(
    [...packages].map(([name, at]) => [name, inRelease(at, lender.folder, needs.files)]),
  );
}

/**
 * Makes a folder whose `node_modules` has a link to each package, and returns it. One link to a
 * lender's own `node_modules` would bring its copies of Troupe and of the siblings along.
 */
export async function linkPackages(packages: Packages, packagesFolder: string): Promise<string> {
  const links = [...new Map(packages).set(PACKAGE_NAME, installation().root)];
  const folder = join(packagesFolder, `links-${shortHash(links)}`);
  await makeFolderOnce(folder, async (scratch) => {
    await inParallel(links, async ([name, target]) => {
      const link = join(scratch, 'node_modules', name);
      await mkdir(dirname(link), { recursive: true });
      await symlink(target, link, 'junction');
    });
  });
  return folder;
}
