import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Provenance } from '@troupe/protocol/control/application';

const GIT_TIMEOUT_MS = 10_000;
const STATUS = [
  'status',
  '--porcelain=v2',
  '--branch',
  '--no-ahead-behind',
  '--untracked-files=no',
];

/** The commit that is checked out in a folder. Nothing, where there is no git or no commit. */
export async function findCommit(folder: string): Promise<Provenance> {
  const { stdout } = await promisify(execFile)(
    'git',
    ['--no-optional-locks', ...STATUS, '--', '.'],
    {
      cwd: folder,
      timeout: GIT_TIMEOUT_MS,
      maxBuffer: Number.POSITIVE_INFINITY,
    },
  ).catch(() => ({ stdout: '' }));
  const commit = /^# branch\.oid ([\da-f]+)$/m.exec(stdout)?.[1];
  // Each line that is no header names a file that has changed.
  return commit ? { commit, dirty: /^[^#\n]/m.test(stdout) } : {};
}
