import type { Extent } from '@troupe/release/project/extent';
import { shippedThoughIgnored } from '@troupe/release/snapshot/git-ignored';
import { STAND_INS_FOLDER } from '@troupe/release/snapshot/lay-out';
import { holds, pathFrom } from '@troupe/release/snapshot/package-json';
import type { Snapshot } from '@troupe/release/snapshot/take-snapshot';
import { formatBytes } from '@troupe/shared/bytes/format-bytes';
import { plainText } from '@troupe/shared/log/format';
import type { Say } from './ship.js';

const MAX_LISTED = 100;

function listOf(names: readonly string[]): string {
  const more = names.length > MAX_LISTED ? [`and ${names.length - MAX_LISTED} more`] : [];
  return [...names.slice(0, MAX_LISTED).map(plainText), ...more].join(', ');
}

/** The folders that are shipped beside the project's, and the files that are in none of them. */
function beyondProject({ root, folder, files }: Snapshot, { folders }: Extent): string[] {
  const others = folders.filter((each) => !holds(folder, each)).map((each) => pathFrom(root, each));
  const prefixes = [pathFrom(root, folder), ...others, STAND_INS_FOLDER].map((path) => `${path}/`);
  const single = files.filter(({ path }) => !prefixes.some((prefix) => path.startsWith(prefix)));
  const names = root === folder ? [] : single.map(({ path }) => path);
  return [...new Set(others.map((path) => `${path}/`)), ...names].sort();
}

/** Says what a snapshot holds or lacks that its author may not expect. */
export function describeSnapshot(snapshot: Snapshot, extent: Extent | undefined, say: Say): void {
  const beyond = extent ? beyondProject(snapshot, extent) : [];
  if (beyond.length > 0) say.info(`Also shipping, from ${snapshot.root}: ${listOf(beyond)}`);
  for (const { path, bytes } of snapshot.leftOut) {
    say.warn(`Left out ${path} (${formatBytes(bytes)}), which is ignored. See .troupeignore.`);
  }
  if (snapshot.lacking.length > 0) {
    const lacking = listOf(snapshot.lacking);
    say.warn(`Left out what the code refers to, as it is ignored: ${lacking}. See .troupeignore.`);
  }
  const ignored = shippedThoughIgnored(snapshot);
  if (ignored.length > 0) {
    say.warn(`Shipping what git ignores: ${listOf(ignored)}. Name any secret in .troupeignore.`);
  }
}
