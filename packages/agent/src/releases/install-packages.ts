import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { PackageManager } from '@troupe/release/project/package-managers';
import type { PackageJson } from '@troupe/release/snapshot/package-json';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { installation, PACKAGE_NAME } from '@troupe/shared/process/installation';
import { AGENTS_OWN, type InstallPlan } from './install-plan.js';
import type { ProjectNeeds } from './project-needs.js';
import { runPackageManager } from './run-package-manager.js';
import { neededBy } from './runtime-manifests.js';

interface Job {
  plan: InstallPlan;
  /** Where the package manager runs. */
  cwd: string;
  isLocked: boolean;
  /** Writes these package.json files, and then runs the package manager. */
  run(manifests: ReadonlyMap<string, PackageJson>, args: string[]): Promise<string>;
}

/**
 * A release holds less than its lockfile describes: no development packages, no Troupe, and only
 * some members. Given that shorter list, each manager drops the rest and keeps the locked versions.
 */
const INSTALLERS: Record<PackageManager, (job: Job) => Promise<unknown>> = {
  async npm({ plan, cwd, run }) {
    const { npmLockfile } = plan;
    await rm(join(cwd, 'npm-shrinkwrap.json'), { force: true });
    if (npmLockfile) await writeFile(join(cwd, 'package-lock.json'), JSON.stringify(npmLockfile));
    // Without a prefix, npm would take a workspace root above the state folder for the project.
    const flags = ['--omit=dev', '--no-audit', '--no-fund', '--loglevel=error', '--prefix=.'];
    return run(plan.runtime, [npmLockfile ? 'ci' : 'install', ...flags]);
  },

  async pnpm({ plan: { asLocked, runtime }, cwd, isLocked, run }) {
    const install = ['install', '--prod', '--reporter=append-only'];
    // pnpm too would look above the state folder.
    if (!existsSync(join(cwd, 'pnpm-workspace.yaml'))) install.push('--ignore-workspace');
    if (isLocked) {
      const count = (all: typeof runtime): number => [...all.values()].flatMap(neededBy).length;
      const frozen = [...install, '--frozen-lockfile'];
      if (count(asLocked) === count(runtime)) return run(asLocked, frozen);
      // Only to refuse a lockfile that is out of date.
      await run(asLocked, [...frozen, '--lockfile-only']);
    }
    return run(runtime, [...install, '--no-frozen-lockfile', '--config.allow-unused-patches=true']);
  },

  async yarn({ plan: { runtime }, cwd, isLocked, run }) {
    const lockfile = join(cwd, 'yarn.lock');
    const version = (await run(runtime, ['--version'])).trim();
    if (!version.startsWith('1.')) {
      // Yarn takes the nearest folder that has a lockfile for the project.
      if (!isLocked) await writeFile(lockfile, '');
      return run(runtime, ['install', '--no-immutable']);
    }
    if (isLocked && /^__metadata:/m.test(await readFile(lockfile, 'utf8'))) {
      throw new OperatorError(
        `Cannot install the release's packages: yarn.lock is from Yarn 2 or later, and the agent ` +
          `has Yarn ${version}. Run "corepack enable" there, or install the project's Yarn.`,
      );
    }
    return run(runtime, [
      'install',
      '--non-interactive',
      ...(isLocked ? ['--frozen-lockfile'] : []),
    ]);
  },

  bun: ({ plan, run }) => run(plan.runtime, ['install', '--no-progress']),
};

/** Installs the plan's packages into `folder`, which is empty, laid out as the release is. */
export async function installPackages(
  needs: ProjectNeeds,
  plan: InstallPlan,
  folder: string,
): Promise<void> {
  const filter = (path: string): boolean => !AGENTS_OWN.test(basename(path));
  for (const path of plan.inputs) {
    const options = { recursive: true, verbatimSymlinks: true, filter };
    await cp(join(needs.files, path), join(folder, path), options);
  }
  const cwd = join(folder, needs.root);
  await mkdir(cwd, { recursive: true });
  const run: Job['run'] = async (manifests, args) => {
    for (const [at, packageJson] of manifests) {
      await mkdir(join(folder, at), { recursive: true });
      await writeFile(join(folder, at, 'package.json'), JSON.stringify(packageJson));
    }
    return runPackageManager(needs.manager, args, cwd);
  };
  await INSTALLERS[needs.manager]({ plan, cwd, isLocked: needs.lockfileName !== undefined, run });

  // For the packages that import it themselves.
  const troupe = join(cwd, 'node_modules', PACKAGE_NAME);
  await rm(troupe, { recursive: true, force: true });
  await mkdir(join(cwd, 'node_modules'), { recursive: true });
  await symlink(installation().root, troupe, 'junction');
}
