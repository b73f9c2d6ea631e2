import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes } from '@troupe/shared/bytes/format-bytes';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { isMadeByPython } from '../python/made-by-python.js';
import { isInsidePath, MAX_SNAPSHOT_BYTES, type SnapshotLink } from './file-list.js';
import { IgnoreRules, isNeverShipped } from './ignore-rules.js';
import { pathFrom } from './package-json.js';
import type { Selection } from './selection.js';

const MAX_FILES = 100_000;
const LARGE_FILE_BYTES = 1024 * 1024;
/** An ignored folder may be a data set of millions of files. It is searched only this far. */
const MAX_IGNORED_ENTRIES = 20_000;
const LARGEST_SHOWN = 3;

export interface SizedFile {
  path: string;
  bytes: number;
}

export interface ProjectFiles {
  files: (SizedFile & { mode: number })[];
  links: SnapshotLink[];
  /** Ignored files of 1 MiB or more, largest first. They are often model weights. */
  leftOut: SizedFile[];
}

const largestFirst = (a: SizedFile, b: SizedFile): number => b.bytes - a.bytes;

/** What a snapshot takes and leaves. `excluded` has real paths. */
export function listProjectFiles(
  selection: Selection,
  excluded: ReadonlySet<string>,
): ProjectFiles {
  const { root } = selection;
  const found: ProjectFiles = { files: [], links: [], leftOut: [] };
  let totalBytes = 0;
  let ignoredEntries = 0;

  const entriesOf = (prefix: string) =>
    readdirSync(join(root, prefix), { withFileTypes: true })
      .filter(({ name }) => !isNeverShipped(name) && !excluded.has(join(root, prefix, name)))
      .filter((entry) => entry.isFile() || !isMadeByPython(join(root, prefix, entry.name)))
      .sort((a, b) => (a.name < b.name ? -1 : 1));

  const noteIgnored = (path: string, isFolder: boolean): void => {
    if (isFolder && ignoredEntries > MAX_IGNORED_ENTRIES) return;
    try {
      if (!isFolder) {
        const { size } = statSync(join(root, path));
        if (size >= LARGE_FILE_BYTES) found.leftOut.push({ path, bytes: size });
        return;
      }
      for (const entry of entriesOf(path)) {
        if (++ignoredEntries > MAX_IGNORED_ENTRIES) return;
        noteIgnored(`${path}/${entry.name}`, entry.isDirectory());
      }
    } catch {
      // An ignored file is not shipped, so a failure to read it does not matter.
    }
  };

  const visit = (prefix: string, outerRules: IgnoreRules): void => {
    const rules = outerRules.enter(prefix);
    for (const entry of entriesOf(prefix)) {
      const path = prefix + entry.name;
      if (!selection.reaches(path)) continue;
      const innerRules = selection.admit(path, entry.isDirectory(), rules);
      if (!innerRules) {
        noteIgnored(path, entry.isDirectory());
      } else if (!isInsidePath(path)) {
        throw new OperatorError(`The name ${path} cannot be shipped. Rename it, or ignore it.`);
      } else if (entry.isDirectory()) visit(`${path}/`, innerRules);
      else if (entry.isSymbolicLink()) found.links.push(...followLink(selection, path));
      else if (entry.isFile()) {
        const { size, mode } = statSync(join(root, path));
        found.files.push({ path, bytes: size, mode: mode & 0o100 ? 0o755 : 0o644 });
        totalBytes += size;
        checkLimits(root, found.files, totalBytes);
      }
    }
  };

  visit('', new IgnoreRules(root));
  found.leftOut.sort(largestFirst);
  return found;
}

function followLink(selection: Selection, path: string): SnapshotLink[] {
  const { root } = selection;
  // Editors leave links to nothing as lock files.
  if (!existsSync(join(root, path))) return [];
  const real = realpathSync(join(root, path));
  const target = pathFrom(root, real);
  if ((target === '.' || isInsidePath(target)) && selection.covers(target))
    return [{ path, target }];
  throw new OperatorError(
    `${path} is a link to ${real}, outside the project folder ${selection.project}. ` +
      'Copy that into the project, or name the link in .troupeignore.',
  );
}

function checkLimits(root: string, files: readonly SizedFile[], totalBytes: number): void {
  const advice = 'Name what replicas do not need in .troupeignore';
  if (files.length > MAX_FILES) {
    throw new OperatorError(`${root} has over ${MAX_FILES} files to ship. ${advice}.`);
  }
  if (totalBytes <= MAX_SNAPSHOT_BYTES) return;
  const largest = files
    .toSorted(largestFirst)
    .slice(0, LARGEST_SHOWN)
    .map(({ path, bytes }) => `${path} (${formatBytes(bytes)})`);
  throw new OperatorError(
    `${root} has more than the ${MAX_SNAPSHOT_BYTES / 1024 ** 2} MiB that a release may hold, ` +
      `among it ${largest.join(', ')}. ${advice}, and fetch large models in setup().`,
  );
}
