import { spawnSync } from 'node:child_process';
import { posix } from 'node:path';
import { IgnoreRules } from './ignore-rules.js';
import { STAND_INS_FOLDER } from './lay-out.js';
import type { Snapshot } from './take-snapshot.js';

const GIT_TIMEOUT_MS = 30_000;
/** A folder with more ignored files than this, and no others, is named in their place. */
const MAX_NAMED_IN_FOLDER = 3;

/** Git knows the user's own excludes, and what is tracked regardless. Undefined if it cannot say. */
function askGit(root: string, paths: readonly string[]): string[] | undefined {
  const { status, stdout } = spawnSync('git', ['check-ignore', '--stdin', '-z'], {
    cwd: root,
    // With `./`, a name that starts with a colon is not read as an instruction.
    input: paths.map((path) => `./${path}\0`).join(''),
    encoding: 'utf8',
    maxBuffer: Number.POSITIVE_INFINITY,
    timeout: GIT_TIMEOUT_MS,
  });
  if (status !== 0 && status !== 1) return undefined;
  return stdout.split('\0').flatMap((path) => path.slice('./'.length) || []);
}

function askGitignoreFiles(root: string, paths: readonly string[]): string[] {
  const byFolder = new Map([['.', new IgnoreRules(root, [], ['.gitignore']).enter('')]]);
  const rulesIn = (folder: string): IgnoreRules => {
    const rules = byFolder.get(folder) ?? rulesIn(posix.dirname(folder)).enter(`${folder}/`);
    byFolder.set(folder, rules);
    return rules;
  };
  return paths.filter((path) => rulesIn(posix.dirname(path)).ignores(path));
}

/** Outermost first. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

/** What is shipped although git ignores it. A build folder is one entry, so it cannot hide a key. */
export function shippedThoughIgnored({ root, files }: Snapshot): string[] {
  const paths = files
    .map(({ path }) => path)
    .filter((path) => !path.startsWith(`${STAND_INS_FOLDER}/`));
  const ignored = new Set(askGit(root, paths) ?? askGitignoreFiles(root, paths));
  const mixedFolders = new Set(paths.filter((path) => !ignored.has(path)).flatMap(foldersOf));
  const groups = new Map<string, string[]>();
  for (const path of ignored) {
    const name = foldersOf(path).find((folder) => !mixedFolders.has(folder)) ?? path;
    const group = groups.get(name) ?? [];
    group.push(path);
    groups.set(name, group);
  }
  return [...groups].flatMap(([name, group]) =>
    group.length > MAX_NAMED_IN_FOLDER ? `${name} (${group.length} files)` : group,
  );
}
