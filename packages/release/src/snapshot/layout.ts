/** A package as one folder imports it. */
export interface Dependency {
  folder: string;
  name: string;
}

export interface PackageLink extends Dependency {
  target: string;
}

/** One run of a package manager: a lone package, or a workspace's root and its shipped members. */
export interface Install {
  root: string;
  members: string[];
}

/**
 * How the parts of a snapshot fit together, when it holds more than the project folder. Paths are
 * relative to the snapshot's root, which is `.`.
 */
export interface Layout {
  /** The working folder of replicas. */
  project: string;
  installs: Install[];
  /** The application's own packages. These links win over whatever is installed. */
  siblings: PackageLink[];
  /** Copies of the development packages that a tsconfig extends, for where none is installed. */
  standIns: PackageLink[];
  /** What a package.json asks for, and its package manager must not look for. */
  omitted: Dependency[];
}

export function pathsOfLayout(layout: Layout): unknown[] {
  const { project, installs, siblings, standIns, omitted } = layout;
  return [
    project,
    ...installs.flatMap(({ root, members }) => [root, ...members]),
    ...[...siblings, ...standIns].flatMap(({ folder, name, target }) => [folder, name, target]),
    ...omitted.map(({ folder }) => folder),
  ];
}

/** Checks the shape only. The caller checks each of `pathsOfLayout`. */
export function isLayout(value: unknown): value is Layout {
  const { installs, siblings, standIns, omitted } = Object(value) as Layout;
  const isList = (list: unknown): boolean => Array.isArray(list) && list.every(Boolean);
  return (
    [installs, siblings, standIns, omitted].every(isList) &&
    installs.every(({ members }) => isList(members))
  );
}
