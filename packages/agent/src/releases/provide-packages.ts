import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { installation } from '@troupe/shared/process/installation';
import { makeFolderOnce, setLink } from './atomic-folder.js';
import { borrowPackages } from './borrow-packages.js';
import { installPackages } from './install-packages.js';
import { planInstall } from './install-plan.js';
import { installHasAll, originCanLend, readProjectNeeds } from './project-needs.js';

/** Installs under way in this process, by folder. Two releases may wait for the same one. */
const installs = new Map<string, Promise<void>>();

async function ownPackagesOf(
  project: string,
  origin: string,
  packagesFolder: string,
  onProgress: (message: string) => void,
): Promise<string | undefined> {
  const needs = readProjectNeeds(project);
  if (originCanLend(needs, origin)) return borrowPackages(origin, packagesFolder, project);
  if (installHasAll(needs, installation().root) && !needs.packageJson.workspaces) return undefined;

  const plan = planInstall(needs);
  const folder = join(packagesFolder, `npm-${plan.id}`);
  if (existsSync(folder)) return folder;
  onProgress('installing packages with npm');
  const install =
    installs.get(folder) ??
    makeFolderOnce(folder, (scratch) => installPackages(plan, project, scratch)).finally(() =>
      installs.delete(folder),
    );
  installs.set(folder, install);
  await install;
  return folder;
}

/**
 * Gives an unpacked project its packages, by two links, and returns the folders that they lead to.
 * `node_modules` beside the project has the agent's own; the one inside it, found first, has the
 * project's. The choice is made anew each time, because the origin may have moved on.
 */
export async function providePackages(
  project: string,
  origin: string,
  packagesFolder: string,
  onProgress: (message: string) => void,
): Promise<string[]> {
  const agents = await borrowPackages(installation().root, packagesFolder);
  const own = await ownPackagesOf(project, origin, packagesFolder, onProgress);
  const link = (from: string, to: string | undefined): Promise<void> =>
    setLink(join(from, 'node_modules'), to && relative(from, join(to, 'node_modules')));
  await link(dirname(project), agents);
  await link(project, own);
  return own ? [agents, own] : [agents];
}
