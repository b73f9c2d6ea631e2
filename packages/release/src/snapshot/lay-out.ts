import { posix } from 'node:path';
import type { Extent } from '../project/extent.js';
import type { Dependency, Layout } from './layout.js';
import { pathFrom } from './package-json.js';

/** No project ships a folder of this name, so what is put there displaces nothing. */
export const STAND_INS_FOLDER = '.troupe';

interface LaidOut {
  layout: Layout | undefined;
  /** By its path in the snapshot, where each file of a stand-in is on this machine. */
  standInFiles: Map<string, string>;
}

/** In a fixed order and once each, because the snapshot's hash covers the layout. */
function ordered<Item>(items: readonly Item[]): Item[] {
  const byText = new Map(items.map((item) => [JSON.stringify(item), item]));
  return [...byText].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
}

/** Restates an extent with no path of this machine in it. */
export function layOut(root: string, project: string, extent: Extent | undefined): LaidOut {
  if (!extent) return { layout: undefined, standInFiles: new Map() };
  const at = (path: string): string => pathFrom(root, path);
  const place = ({ folder, name }: Dependency): Dependency => ({ folder: at(folder), name });
  // Side by side in a `node_modules`, where one that extends another finds it.
  const copyOf = ({ folder, name }: Dependency): string =>
    posix.join(STAND_INS_FOLDER, at(folder), 'node_modules', name);

  const layout: Layout = {
    project: at(project),
    installs: ordered(
      extent.installs.map((each) => ({
        root: at(each.root),
        members: each.members.map(at).sort(),
      })),
    ),
    siblings: ordered(extent.siblings.map((link) => ({ ...place(link), target: at(link.target) }))),
    standIns: ordered(extent.standIns.map((link) => ({ ...place(link), target: copyOf(link) }))),
    omitted: ordered(extent.omitted.map(place)),
  };
  const files = extent.standIns.flatMap((link) =>
    link.files.map((file) => [`${copyOf(link)}/${pathFrom(link.target, file)}`, file] as const),
  );
  return { layout, standInFiles: new Map(ordered(files)) };
}
