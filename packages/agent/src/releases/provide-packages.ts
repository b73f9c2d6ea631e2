import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { workspaceMembers } from '@troupe/release/project/workspace';
import type { Layout } from '@troupe/release/snapshot/layout';
import { foldersUpFrom, pathFrom, readJsonFile } from '@troupe/release/snapshot/package-json';
import { installation } from '@troupe/shared/process/installation';
import { setLink } from './atomic-folder.js';
import {
  borrowPackages,
  linkPackages,
  type Packages,
  packageFolders,
  packagesSeenFrom,
} from './borrow-packages.js';
import { findLender, rootAbove } from './find-lender.js';
import { noteLinked } from './linked-folders.js';
import { readProjectNeeds } from './project-needs.js';
import { FILES_FOLDER, LAYOUT_FILE } from './unpack.js';

async function loneLayout(files: string): Promise<Layout> {
  const members = (await workspaceMembers(files)).map((member) => pathFrom(files, member));
  const installs = [{ root: '.', members: members.filter((path) => !path.startsWith('..')) }];
  return { project: '.', installs, siblings: [], standIns: [], omitted: [] };
}

/**
 * Gives an unpacked release its packages, and returns its project folder. Each of its own packages
 * gets a link named `node_modules`; one above them all, found last, has the agent's packages. The
 * choice is made anew each time, because the origin may have moved on.
 */
export async function providePackages(
  release: string,
  origin: string,
  packagesFolder: string,
  onProgress: (message: string) => void,
): Promise<string> {
  const files = join(release, FILES_FOLDER);
  const shipped = readJsonFile<Layout>(join(release, LAYOUT_FILE));
  const layout = shipped ?? (await loneLayout(files));
  const search = {
    origin: rootAbove(origin, layout.project),
    linksSiblings: shipped !== undefined,
    packagesFolder,
    onProgress,
  };
  const linked: string[] = [];
  const byFolder = new Map<string, Packages>([[release, packagesSeenFrom(installation().root)]]);

  for (const install of layout.installs) {
    const needs = readProjectNeeds(files, layout, install);
    const lender = await findLender(needs, search);
    if (lender?.isInstalled) linked.push(lender.folder);
    for (const folder of packageFolders(needs)) {
      byFolder.set(join(files, folder), lender ? borrowPackages(needs, lender, folder) : new Map());
    }
  }
  const isLent = (folder: string, name: string): boolean =>
    foldersUpFrom(join(files, folder)).some((at) => at !== release && byFolder.get(at)?.has(name));
  const standIns = layout.standIns.filter(({ folder, name }) => !isLent(folder, name));
  for (const { folder, name, target } of [...standIns, ...layout.siblings]) {
    const at = join(files, folder);
    byFolder.set(at, (byFolder.get(at) ?? new Map()).set(name, join(files, target)));
  }

  for (const [folder, packages] of byFolder) {
    if (!existsSync(folder)) continue;
    const links = packages.size > 0 ? await linkPackages(packages, packagesFolder) : undefined;
    const target = links && relative(folder, join(links, 'node_modules'));
    await setLink(join(folder, 'node_modules'), target);
    if (links) linked.push(links);
  }
  await noteLinked(release, linked);
  return join(files, layout.project);
}
