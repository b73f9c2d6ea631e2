import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import {
  holds,
  isInstalledPath,
  isTroupe,
  nearestPackageFolder,
  readPackageJson,
  runtimeDependencies,
} from '../snapshot/package-json.js';
import { type Extent, pathsOfExtent } from './extent.js';
import { OwnPackages } from './own-packages.js';
import { MANAGER_FILES, packageManagerOf } from './package-managers.js';
import { traceImports } from './trace-imports.js';
import { nearestTsconfig, type StandIn, tsconfigChain } from './tsconfig-chain.js';
import { filesNamedBySettings } from './workspace.js';

const isFolder = (path: string): boolean => statSync(path).isDirectory();
const manifestOf = (folder: string): string => join(folder, 'package.json');

/** What the application in `module` is made of. Undefined if its project folder holds it all. */
export async function findExtent(project: string, module: string): Promise<Extent | undefined> {
  try {
    const folder = realpathSync(project);
    // What lies above an installed package is another's project.
    if (isInstalledPath(folder)) return undefined;
    const extent = await trace(folder, realpathSync(join(folder, module)));
    return isLone(folder, extent) ? undefined : extent;
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    throw new OperatorError(`Cannot find what ${module} depends on: ${messageOf(error)}.`);
  }
}

async function trace(project: string, module: string): Promise<Extent> {
  const isForeign = (path: string): boolean =>
    !holds(project, path) && isTroupe(nearestPackageFolder(path));
  const packages = new OwnPackages();
  await packages.add(project);
  const code = await traceImports(module, [...packages.siblings, ...packages.installedFolders]);
  for (const link of code.links) await packages.link(link);

  const codeFolders = [...new Set([...code.imported].map(dirname))].sort();
  for (const folder of codeFolders) {
    const owner = nearestPackageFolder(folder);
    const isShipped = [...packages.folders].some((whole) => holds(whole, folder));
    if (owner && !isShipped && !isTroupe(owner)) await packages.addOwnerOfFile(owner);
  }

  const starts = [...packages.folders, ...codeFolders].flatMap((at) => nearestTsconfig(at) ?? []);
  const tsconfigs = tsconfigChain(
    starts.filter((file) => !isForeign(dirname(file))),
    codeFolders,
  );
  for (const link of tsconfigs.siblings) await packages.link(link);
  packages.settleRoots();

  const { installs, siblings, omitted } = packages;
  const manifests = installs.flatMap(({ root, members }) => [root, ...members].map(manifestOf));
  const settings = (await Promise.all(installs.map(({ root }) => settingsAt(root)))).flat();
  const named = [...code.named].filter((path) => !isInstalledPath(path));
  return {
    folders: [...packages.folders, ...named.filter(isFolder)],
    imported: [...code.imported],
    named: named.filter((path) => !isFolder(path)),
    configs: [...manifests.filter(existsSync), ...tsconfigs.files, ...packages.tarballs],
    settings,
    installs,
    siblings,
    omitted,
    standIns: tsconfigs.standIns.filter(isForDevelopment),
  };
}

async function settingsAt(root: string): Promise<string[]> {
  const { manager, lockfileName } = packageManagerOf(root);
  const names = [lockfileName ?? [], MANAGER_FILES[manager].settings].flat();
  const paths = [...names.map((name) => join(root, name)), ...(await filesNamedBySettings(root))];
  return paths.filter(existsSync);
}

/** An agent installs the others. */
function isForDevelopment({ folder, name }: StandIn): boolean {
  return (
    readPackageJson(nearestPackageFolder(folder) ?? folder)?.dependencies?.[name] === undefined
  );
}

/** A member of a workspace is lone too, if it has no use for anything that is installed. */
function isLone(project: string, extent: Extent): boolean {
  const packages = extent.installs.flatMap(({ root, members }) => [root, ...members]);
  const installsNothing = packages.every(
    (folder) => runtimeDependencies(readPackageJson(folder) ?? {}).length === 0,
  );
  const unused = new Set(installsNothing ? [...packages.map(manifestOf), ...extent.settings] : []);
  return (
    extent.standIns.length === 0 &&
    pathsOfExtent(extent).every((path) => holds(project, path) || unused.has(path))
  );
}
