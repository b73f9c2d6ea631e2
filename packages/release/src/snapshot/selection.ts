import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type Extent, pathsOfExtent } from '../project/extent.js';
import { ALWAYS_SHIPPED, type IgnoreRules } from './ignore-rules.js';
import { foldersUpFrom, holds, pathFrom } from './package-json.js';

/** Each path, and each folder above it. */
function withFoldersAbove(paths: Iterable<string>): Set<string> {
  const all = new Set<string>();
  for (let path of paths) {
    for (; !all.has(path); path = posix.dirname(path)) all.add(path);
  }
  return all;
}

/** Which paths a snapshot takes: the project folder, and what its extent adds. */
export class Selection {
  /** The deepest folder that holds it all. Other paths here are relative to it. */
  readonly root: string;
  readonly #chosen: ReadonlySet<string>;
  readonly #onTheWay: ReadonlySet<string>;
  readonly #despiteGit: ReadonlySet<string>;
  readonly #always: ReadonlySet<string>;

  constructor(
    readonly project: string,
    extent?: Extent,
  ) {
    const chosen = [project, ...(extent ? pathsOfExtent(extent) : [])];
    const holdsAll = (folder: string): boolean => chosen.every((path) => holds(folder, path));
    this.root = foldersUpFrom(project).find(holdsAll) ?? project;
    const within = (paths: readonly string[]): string[] =>
      paths.map((path) => pathFrom(this.root, path));

    this.#chosen = new Set(within(chosen));
    this.#onTheWay = withFoldersAbove(this.#chosen);
    // Not JSON: a key is often imported, and its author has to choose to ship it.
    const code = extent?.imported.filter((path) => !path.endsWith('.json')) ?? [];
    this.#despiteGit = withFoldersAbove(within([...code, ...(extent?.configs ?? [])]));
    const packages = extent?.installs.flatMap(({ root, members }) => [root, ...members]);
    this.#always = new Set(
      within((packages ?? [project]).flatMap((at) => ALWAYS_SHIPPED.map((name) => join(at, name)))),
    );
  }

  /** True for a chosen file or folder, and for all that is below one. */
  covers(path: string): boolean {
    return this.#chosen.has(path) || (path !== '.' && this.covers(posix.dirname(path)));
  }

  /** True as well for a folder that leads to something chosen. */
  reaches(path: string): boolean {
    return this.#onTheWay.has(path) || this.covers(path);
  }

  /** The rules that hold at and below a path, or undefined if it is ignored. */
  admit(path: string, isFolder: boolean, rules: IgnoreRules): IgnoreRules | undefined {
    const tested = isFolder ? `${path}/` : path;
    if (this.#always.has(path) || !rules.ignores(tested)) {
      // A package's own .troupeignore means the same in a workspace as it does alone.
      const hasOwn = this.#chosen.has(path) && existsSync(join(this.root, path, '.troupeignore'));
      return hasOwn ? rules.withoutGit() : rules;
    }
    // A sibling's `dist` is ignored by git, and is the very code that the application runs.
    const lenient = rules.withoutGit();
    return this.#despiteGit.has(path) && !lenient.ignores(tested) ? lenient : undefined;
  }
}
