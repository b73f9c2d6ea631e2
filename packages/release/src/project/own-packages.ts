import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { Dependency, Install, PackageLink } from '../snapshot/layout.js';
import {
  foldersUpFrom,
  holds,
  installedFolder,
  isInstalledPath,
  localPathOf,
  readPackageJson,
  runtimeDependencies,
} from '../snapshot/package-json.js';
import { workspaceMembers } from './workspace.js';

interface Workspace {
  root: string;
  /** Every member, shipped or not. */
  members: string[];
  byName: Map<string | undefined, string>;
}

/** The user's own packages that an application leads to, and the installs that they belong to. */
export class OwnPackages {
  /** Shipped whole. */
  readonly folders = new Set<string>();
  readonly tarballs = new Set<string>();
  readonly siblings: PackageLink[] = [];
  /** `file:` folders below an install's root. Its package manager links or copies them. */
  readonly installedFolders: PackageLink[] = [];
  readonly omitted: Dependency[] = [];
  readonly #installs = new Map<Workspace, Set<string>>();
  readonly #workspaces = new Map<string, Workspace>();
  readonly #followed = new Set<string>();

  get installs(): Install[] {
    return [...this.#installs].map(([{ root }, members]) => ({ root, members: [...members] }));
  }

  /** Adds a package whole, and the user's own packages that it depends on, to any depth. */
  async add(folder: string): Promise<void> {
    if (this.folders.has(folder)) return;
    this.folders.add(folder);
    const { members } = await this.#follow(folder);
    for (const member of members) if (holds(folder, member)) await this.add(member);
  }

  async link(link: PackageLink): Promise<void> {
    this.siblings.push(link);
    await this.add(link.target);
  }

  /** For a single file that is imported. A member comes whole; any other gives its dependencies. */
  async addOwnerOfFile(folder: string): Promise<void> {
    const { root, members } = await this.#workspaceOf(folder);
    if (root !== folder) await this.add(folder);
    else if (members.length === 0) await this.#follow(folder);
    else this.#installOf(await this.#workspaceAt(root));
  }

  /**
   * Call it last. Members can import what their root depends on, but a root often depends on every
   * member, so its dependencies bring in no package.
   */
  settleRoots(): void {
    for (const [workspace, members] of this.#installs) {
      const folder = workspace.root;
      if (this.#followed.has(folder)) continue;
      for (const [name, wanted] of runtimeDependencies(readPackageJson(folder) ?? {})) {
        const target = this.#locate({ folder, name }, wanted, workspace);
        if (target && members.has(target)) this.siblings.push({ folder, name, target });
        else if (target) this.omitted.push({ folder, name });
      }
    }
  }

  async #follow(folder: string): Promise<Workspace> {
    const workspace = await this.#workspaceOf(folder);
    if (this.#followed.has(folder)) return workspace;
    this.#followed.add(folder);
    const members = this.#installOf(workspace);
    if (folder !== workspace.root) members.add(folder);

    const packageJson = readPackageJson(folder) ?? {};
    const peers = Object.entries(packageJson.peerDependencies ?? {});
    for (const [name, wanted] of new Map([...peers, ...runtimeDependencies(packageJson)])) {
      const target = name !== PACKAGE_NAME && this.#locate({ folder, name }, wanted, workspace);
      if (!target) continue;
      const isMember = workspace.members.includes(target);
      if (!isMember && localPathOf(wanted) && holds(workspace.root, target)) {
        this.installedFolders.push({ folder, name, target });
        this.folders.add(target);
        continue;
      }
      if (!isMember) this.omitted.push({ folder, name });
      await this.link({ folder, name, target });
    }
    return workspace;
  }

  /** The folder of a dependency, if it is the user's own. */
  #locate({ folder, name }: Dependency, wanted: string, workspace: Workspace): string | undefined {
    const local = localPathOf(wanted);
    if (local !== undefined) {
      const path = resolve(folder, local);
      if (!existsSync(path)) return undefined;
      if (statSync(path).isDirectory()) return ownFolder(path);
      this.tarballs.add(realpathSync(path));
      return undefined;
    }
    const installed = installedFolder(folder, name);
    // Without `workspace:`, a member's name may stand for a published version of it.
    const isPublished = installed && !ownFolder(installed) && !/^workspace:/.test(wanted);
    if (isPublished) return undefined;
    return (installed && ownFolder(installed)) ?? workspace.byName.get(name);
  }

  #installOf(workspace: Workspace): Set<string> {
    const members = this.#installs.get(workspace) ?? new Set();
    this.#installs.set(workspace, members);
    return members;
  }

  /** The nearest workspace that has the package as a member, or else the package's own. */
  async #workspaceOf(folder: string): Promise<Workspace> {
    for (const above of foldersUpFrom(dirname(folder))) {
      const workspace = await this.#workspaceAt(above);
      if (workspace.members.includes(folder)) return workspace;
    }
    return this.#workspaceAt(folder);
  }

  async #workspaceAt(root: string): Promise<Workspace> {
    const known = this.#workspaces.get(root);
    if (known) return known;
    const members = await workspaceMembers(root);
    const byName = new Map(members.map((member) => [nameOf(member), member]));
    const workspace = { root, members, byName };
    this.#workspaces.set(root, workspace);
    return workspace;
  }
}

function ownFolder(path: string): string | undefined {
  const real = realpathSync(path);
  return isInstalledPath(real) ? undefined : real;
}

/** A broken package.json in a member that is not shipped is no reason to refuse a deploy. */
function nameOf(member: string): string | undefined {
  try {
    return readPackageJson(member)?.name;
  } catch {
    return undefined;
  }
}
