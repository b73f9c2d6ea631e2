import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { PackageManager } from '@troupe/release/project/package-managers';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { redactUrls } from '@troupe/shared/log/logger';

const INSTALL_TIMEOUT_MS = 15 * 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const CAUSE_LINES = 12;

const SETTINGS = {
  // Nobody is there to answer Corepack, or to read colours.
  COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
  COREPACK_ENABLE_AUTO_PIN: '0',
  NO_COLOR: '1',
  // Replicas are plain Node.js processes, which know nothing of Plug'n'Play.
  YARN_NODE_LINKER: 'node-modules',
};

interface Failure extends Error {
  code?: string | number;
  killed?: boolean;
  stdout?: string;
  stderr?: string;
}

/** Runs the package manager that is on the agent's PATH, and returns what it prints. */
export async function runPackageManager(
  manager: PackageManager,
  args: readonly string[],
  cwd: string,
): Promise<string> {
  // Install scripts have no use for the cluster's addresses and secrets.
  const env = Object.entries(process.env).filter(([name]) => !name.startsWith('TROUPE_'));
  try {
    const running = promisify(execFile)(manager, args, {
      cwd,
      env: { ...Object.fromEntries(env), ...SETTINGS },
      timeout: INSTALL_TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
      shell: process.platform === 'win32',
    });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    const cause = causeOf(manager, `${manager} ${args[0]}`, error as Failure);
    throw new OperatorError(`Cannot install the release's packages: ${cause}`);
  }
}

function causeOf(manager: PackageManager, command: string, failure: Failure): string {
  const { code, killed, stdout = '', stderr = '', message } = failure;
  if (code === 'ENOENT') {
    return `the project uses ${manager}, which is not on the agent's PATH. Install it there.`;
  }
  if (killed) return `${command} did not finish in ${INSTALL_TIMEOUT_MS / 60_000} minutes.`;
  // npm begins with the cause. The others end with it, and some write it to standard output.
  const lines = ((manager === 'npm' ? stderr : stdout + stderr) || message)
    .split('\n')
    .map((line) => line.replace(/^npm (error|ERR!) ?/, ''))
    .filter((line) => line.trim() && !line.startsWith('A complete log'));
  // npm follows some causes with its whole usage text.
  const usageAt = lines.findIndex((line) => line.startsWith('Clean install a project'));
  const told = lines.slice(0, usageAt === -1 ? undefined : usageAt);
  const cause = manager === 'npm' ? told.slice(0, CAUSE_LINES) : told.slice(-CAUSE_LINES);
  return `${command} failed.\n${redactUrls(cause.join('\n'))}`;
}
