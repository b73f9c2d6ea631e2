import { existsSync, realpathSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import {
  foldersUpFrom,
  installedFolder,
  isInstalledPath,
  localPathOf,
} from '@troupe/release/snapshot/package-json';
import { installation } from '@troupe/shared/process/installation';
import { makeFolderOnce } from './atomic-folder.js';
import { installPackages } from './install-packages.js';
import { planInstall } from './install-plan.js';
import { canLend, findInstalled, installHasAll, type ProjectNeeds } from './project-needs.js';
import { neededBy } from './runtime-manifests.js';

/** A folder that is laid out as the release is, and has its packages. */
export interface Lender {
  folder: string;
  /** True if the agent installed it, and so may remove it. */
  isInstalled: boolean;
  /** True if its copies of the release's own packages are the same code, with scripts run on it. */
  hasSameCode: boolean;
}

export interface LenderSearch {
  /** The snapshot's root, on the machine where it was taken. */
  origin: string;
  packagesFolder: string;
  /** True if the release links its siblings by itself. A lone project leaves that to the lender. */
  linksSiblings: boolean;
  onProgress(message: string): void;
}

/** Installs under way in this process, by folder. Two releases may wait for the same one. */
const installs = new Map<string, Promise<void>>();

/** The folder that `path` is relative to, given where it is. */
export function rootAbove(folder: string, path: string): string {
  return resolve(folder, posix.relative(`/${path}`, '/'));
}

/** Undefined if the packages beside the agent will do. */
export async function findLender(
  needs: ProjectNeeds,
  search: LenderSearch,
): Promise<Lender | undefined> {
  const { root: agents } = installation();
  // An agent's image may have been built with the project's own lockfile.
  const images = needs.lockfileName ? foldersUpFrom(agents) : [];
  const folder = [search.origin, ...images.map((above) => rootAbove(above, needs.root))].find(
    (each) =>
      canLend(needs, each) && !reachesSiblings(needs, each) && !copiesOwnFolders(needs, each),
  );
  if (folder) return { folder, isInstalled: false, hasSameCode: false };

  const lendsSiblings = needs.packages.length > 1 && !search.linksSiblings;
  if (!lendsSiblings && installHasAll(needs, agents)) return undefined;
  const lender = await install(needs, search, lendsSiblings);
  const isEnough = lender.hasSameCode || !reachesSiblings(needs, lender.folder);
  return isEnough ? lender : install(needs, search, true);
}

/** An installed plugin that imports a sibling finds the lender's copy of it, not the release's. */
function reachesSiblings({ packages, dependencies }: ProjectNeeds, lender: string): boolean {
  const members = new Set(packages.slice(1).map(({ packageJson }) => packageJson.name));
  if (members.size === 0) return false;
  return dependencies.some(({ folder, name }) => {
    const installed = members.has(name) ? undefined : findInstalled(join(lender, folder), name);
    return installed && neededBy(installed).some((needed) => members.has(needed));
  });
}

/** pnpm and Yarn copy a `file:` folder, and the copy need not be the code that was shipped. */
function copiesOwnFolders({ files, dependencies }: ProjectNeeds, lender: string): boolean {
  return dependencies.some(({ folder, name, wanted }) => {
    const local = localPathOf(wanted);
    if (local === undefined || !existsSync(join(files, folder, local, 'package.json')))
      return false;
    const installed = installedFolder(join(lender, folder), name);
    return installed !== undefined && isInstalledPath(realpathSync(installed));
  });
}

async function install(
  needs: ProjectNeeds,
  { packagesFolder, onProgress }: LenderSearch,
  withCode: boolean,
): Promise<Lender> {
  const plan = await planInstall(needs, withCode);
  const folder = join(packagesFolder, `${needs.manager}-${plan.id}`);
  if (!existsSync(folder)) {
    onProgress(`installing packages with ${needs.manager}`);
    const installing =
      installs.get(folder) ??
      makeFolderOnce(folder, (scratch) => installPackages(needs, plan, scratch)).finally(() =>
        installs.delete(folder),
      );
    installs.set(folder, installing);
    await installing;
  }
  return { folder, isInstalled: true, hasSameCode: plan.readsAll };
}
