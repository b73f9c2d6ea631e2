// Runs before anything is installed, so it may import only what Node.js has.
import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './root.mjs';

/** Takes a fresh clone to a built one, and does only what is still needed. */
export function prepareClone() {
  requireNodeVersion();
  if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
    console.log('Installing dependencies');
    runOrExit('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
  }
  console.log('Building');
  runOrExit(process.execPath, [join(ROOT, 'scripts/build.mjs')]);
}

function requireNodeVersion() {
  const { engines } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const oldest = engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) >= 0) return;
  console.error(`Troupe needs Node.js ${oldest} or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

function modifiedAt(path) {
  return statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function runOrExit(command, args) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: 'inherit' });
  if (error) console.error(`Cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}
