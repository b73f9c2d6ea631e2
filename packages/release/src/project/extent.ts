import type { Layout } from '../snapshot/layout.js';
import type { StandIn } from './tsconfig-chain.js';

/** All of the user's own that an application is made of. Paths are real and absolute. */
export interface Extent extends Omit<Layout, 'project' | 'standIns'> {
  /** Shipped whole: the project folder, its siblings, and folders that code or settings name. */
  folders: string[];
  /** The modules and JSON files that the code imports. */
  imported: string[];
  /** Other files that the code names. */
  named: string[];
  /** Each package.json and tsconfig that bears on the code, and the tarballs that it depends on. */
  configs: string[];
  /** Lockfiles, and the other files that package managers read. */
  settings: string[];
  standIns: StandIn[];
}

export function pathsOfExtent({ folders, imported, named, configs, settings }: Extent): string[] {
  return [...folders, ...imported, ...named, ...configs, ...settings];
}
