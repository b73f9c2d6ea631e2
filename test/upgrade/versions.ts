// The two versions that the upgrade tests set against each other.
import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { eventually, execute, isAlive, ROOT, succeed } from '../support/index.js';

/** The commit of the last release. After a release, this is the one line to change. */
const LAST_RELEASE = 'b550e0e';
const BUILD_TIMEOUT_MS = 600_000;

export interface Version {
  name: 'old' | 'new';
  /** The folder that holds its package.json and dist/. */
  root: string;
  cli: string;
}

const version = (name: Version['name'], root: string): Version => ({
  name,
  root,
  cli: join(root, 'dist', 'troupe.js'),
});

const RELEASES = join(ROOT, '.tools', 'releases');
/** The old build may use this checkout's packages, so it is made again when they change. */
const PACKAGES_STAMP = createHash('sha256')
  .update(readFileSync(join(ROOT, 'package-lock.json')))
  .digest('hex')
  .slice(0, 8);
export const OLD = version('old', join(RELEASES, `${LAST_RELEASE}-${PACKAGES_STAMP}`));
export const NEW = version('new', ROOT);

export const otherThan = (one: Version): Version => (one === OLD ? NEW : OLD);

/** Makes `OLD` ready for the tests of the enclosing `describe`. */
export function useLastRelease(): void {
  before('build the last release', async function () {
    this.timeout(BUILD_TIMEOUT_MS);
    await provideLastRelease();
  });
}

/** Test files run side by side: the first to get here builds, and the others wait for it. */
export async function provideLastRelease(): Promise<void> {
  const lock = `${OLD.root}.lock`;
  mkdirSync(RELEASES, { recursive: true });
  await eventually(() => existsSync(OLD.root) || takeLock(lock), {
    what: `the process named in ${lock} to build the last release`,
    timeoutMs: BUILD_TIMEOUT_MS,
  });
  try {
    if (!existsSync(OLD.root)) await build();
  } finally {
    rmSync(lock, { force: true });
  }
}

function takeLock(file: string): boolean {
  const holder = existsSync(file) && Number(readFileSync(file, 'utf8'));
  if (holder && !isAlive(holder)) rmSync(file);
  writeFileSync(file, String(process.pid), { flag: 'wx' });
  return true;
}

/** The folder gets its name last, so that a build that was interrupted is never taken as whole. */
async function build(): Promise<void> {
  const found = await execute('git', ['cat-file', '-e', `${LAST_RELEASE}^{commit}`]);
  if (found.code !== 0) {
    throw new Error(
      `The upgrade tests build the last release from commit ${LAST_RELEASE}, which this checkout ` +
        `lacks. Use a full clone, or run \`git fetch --unshallow\`.\n${found.output}`,
    );
  }
  const cwd = `${OLD.root}.partial`;
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd);
  await succeed('git', ['archive', '--output', join(cwd, 'source.tar'), LAST_RELEASE]);
  await succeed('tar', ['-xf', 'source.tar'], { cwd });
  await providePackages(cwd);
  await succeed('node', ['scripts/build.mjs'], { cwd });
  // Biome refuses to run in a repository that has a second root configuration anywhere below it.
  for (const file of ['source.tar', 'biome.json']) rmSync(join(cwd, file));
  renameSync(cwd, OLD.root);
}

/**
 * Links this checkout's packages into the old source, if they hold every package of the old lockfile
 * at its locked version. Otherwise the old release would not be the one that users have.
 */
async function providePackages(cwd: string): Promise<void> {
  const lockedIn = (root: string): Record<string, Locked> =>
    JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8')).packages;
  const ours = lockedIn(ROOT);
  const needed = Object.entries(lockedIn(cwd)).filter(([path]) => path.includes('node_modules/'));
  if (needed.some(([path, { link, version }]) => !link && ours[path]?.version !== version)) {
    const quietly = ['--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
    await succeed('npm', ['ci', '--include=dev', ...quietly], { cwd });
    return;
  }
  for (const [path, { link, resolved }] of needed) {
    if (path.includes('/node_modules/')) continue;
    const folder = dirname(join(cwd, path));
    const target = link ? join(cwd, resolved) : join(ROOT, path);
    mkdirSync(folder, { recursive: true });
    symlinkSync(relative(folder, target), join(cwd, path));
  }
}

interface Locked {
  version?: string;
  /** Set for a workspace, whose folder is `resolved`. */
  link?: boolean;
  resolved: string;
}
