import { existsSync, lstatSync, readdirSync, realpathSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { foldersUpFrom } from '@troupe/release/snapshot/package-json';
import { inParallel } from '@troupe/shared/async/in-parallel';
import { shortHash } from '@troupe/shared/bytes/hash';
import { installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { makeFolderOnce } from './atomic-folder.js';

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** By name, each package that imports from within `folder` would find, hoisted ones too. */
function packagesSeenFrom(folder: string): Map<string, string> {
  const found = new Map<string, string>();
  for (const above of foldersUpFrom(folder).reverse()) {
    const modules = join(above, 'node_modules');
    const names = namesIn(modules).flatMap((name) =>
      name.startsWith('@') ? namesIn(join(modules, name)).map((inner) => `${name}/${inner}`) : name,
    );
    for (const name of names) {
      if (name === '.bin' || !name.startsWith('.')) found.set(name, join(modules, name));
    }
  }
  return found;
}

/**
 * A workspace or a `file:` folder is the project's own code, and must be the release's copy of it.
 */
function inRelease(target: string, lender: string, project: string): string {
  if (!existsSync(target) || !lstatSync(target).isSymbolicLink()) return target;
  const steps = relative(lender, realpathSync(target)).split(sep);
  return steps[0] === '..' || steps.includes('node_modules') ? target : join(project, ...steps);
}

/**
 * Makes a folder whose `node_modules` has a link to each package that `lender` sees, and returns
 * it. One link to the lender's own `node_modules` would bring its copy of Troupe along.
 */
export async function borrowPackages(
  lender: string,
  packagesFolder: string,
  project?: string,
): Promise<string> {
  const packages = packagesSeenFrom(lender);
  if (project) {
    for (const [name, target] of packages) packages.set(name, inRelease(target, lender, project));
  }
  const links = [...packages.set(PACKAGE_NAME, installation().root)];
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
