import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readPackageJson } from '../snapshot/package-json.js';

export type PackageManager = 'npm' | 'pnpm' | 'yarn' | 'bun';

interface ManagerFiles {
  lockfiles: string[];
  /** Other files and folders beside the lockfile that an install reads. */
  settings: string[];
}

export const MANAGER_FILES: Record<PackageManager, ManagerFiles> = {
  npm: { lockfiles: ['npm-shrinkwrap.json', 'package-lock.json'], settings: ['.npmrc'] },
  pnpm: {
    lockfiles: ['pnpm-lock.yaml'],
    settings: ['.npmrc', 'pnpm-workspace.yaml', '.pnpmfile.cjs', '.pnpmfile.mjs', 'patches'],
  },
  yarn: {
    lockfiles: ['yarn.lock'],
    settings: [
      '.npmrc',
      '.yarnrc',
      '.yarnrc.yml',
      '.yarn/releases',
      '.yarn/plugins',
      '.yarn/patches',
    ],
  },
  bun: { lockfiles: ['bun.lock', 'bun.lockb'], settings: ['.npmrc', 'bunfig.toml', 'patches'] },
};

export const LOCKFILES = Object.values(MANAGER_FILES).flatMap(({ lockfiles }) => lockfiles);

/** Bun can write a yarn.lock beside its own, so Yarn comes last. */
const PRECEDENCE: PackageManager[] = ['npm', 'pnpm', 'bun', 'yarn'];

/** The lockfile decides. Among several, `packageManager` in package.json does. */
export function packageManagerOf(folder: string): {
  manager: PackageManager;
  lockfileName: string | undefined;
} {
  const has = (name: string): boolean => existsSync(join(folder, name));
  const { packageManager, workspaces } = readPackageJson(folder) ?? {};
  const declared = PRECEDENCE.find((name) => String(packageManager).startsWith(`${name}@`));
  for (const manager of declared ? [declared, ...PRECEDENCE] : PRECEDENCE) {
    const lockfileName = MANAGER_FILES[manager].lockfiles.find(has);
    if (lockfileName) return { manager, lockfileName };
  }
  // With nothing locked, npm will do, except that it does not know `workspace:*`.
  const forWorkspaces = has('pnpm-workspace.yaml') ? 'pnpm' : workspaces ? declared : undefined;
  return { manager: forWorkspaces ?? 'npm', lockfileName: undefined };
}
