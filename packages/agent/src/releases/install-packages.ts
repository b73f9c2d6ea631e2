import { execFile } from 'node:child_process';
import { cp, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { redactUrls } from '@troupe/shared/log/logger';
import { installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import type { InstallPlan } from './install-plan.js';

const INSTALL_TIMEOUT_MS = 15 * 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const CAUSE_LINES = 12;

/** Installs the plan's packages into `folder`, which is empty. */
export async function installPackages(
  plan: InstallPlan,
  project: string,
  folder: string,
): Promise<void> {
  for (const path of plan.inputs) {
    await cp(join(project, path), join(folder, path), { recursive: true, verbatimSymlinks: true });
  }
  await rm(join(folder, 'npm-shrinkwrap.json'), { force: true });
  await writeFile(join(folder, 'package.json'), JSON.stringify(plan.packageJson));
  if (plan.lockfile)
    await writeFile(join(folder, 'package-lock.json'), JSON.stringify(plan.lockfile));
  await runNpm(plan.lockfile ? 'ci' : 'install', folder);

  // For the packages that import it themselves.
  const troupe = join(folder, 'node_modules', PACKAGE_NAME);
  await rm(troupe, { recursive: true, force: true });
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  await symlink(installation().root, troupe, 'junction');
}

async function runNpm(command: 'ci' | 'install', cwd: string): Promise<void> {
  // Install scripts have no use for the cluster's addresses and secrets.
  const env = Object.entries(process.env).filter(([name]) => !name.startsWith('TROUPE_'));
  // Without a prefix, npm would take a workspace root above the state folder for the project.
  const args = [command, '--omit=dev', '--no-audit', '--no-fund', '--loglevel=error', '--prefix=.'];
  try {
    await promisify(execFile)('npm', args, {
      cwd,
      env: Object.fromEntries(env),
      timeout: INSTALL_TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
      shell: process.platform === 'win32',
    });
  } catch (error) {
    throw new OperatorError(
      `Cannot install the release's packages: npm ${command} ${causeOf(error as NpmFailure)}`,
    );
  }
}

interface NpmFailure extends Error {
  code?: string | number;
  killed?: boolean;
  stderr?: string;
}

function causeOf({ code, killed, stderr, message }: NpmFailure): string {
  if (code === 'ENOENT') return "needs npm on the agent's PATH.";
  if (killed) return `did not finish in ${INSTALL_TIMEOUT_MS / 60_000} minutes.`;
  const lines = (stderr || message)
    .split('\n')
    .map((line) => line.replace(/^npm (error|ERR!) ?/, ''))
    .filter((line) => line.trim() && !line.startsWith('A complete log'));
  // npm follows some causes with its whole usage text.
  const usageAt = lines.findIndex((line) => line.startsWith('Clean install a project'));
  const cause = lines.slice(0, usageAt === -1 ? undefined : usageAt).slice(0, CAUSE_LINES);
  return `failed.\n${redactUrls(cause.join('\n'))}`;
}
