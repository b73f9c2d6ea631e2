// What the test commands that take their tools from conda-forge have in common.
import { spawnSync } from 'node:child_process';

export function works(command, args) {
  return spawnSync(command, args, { stdio: 'ignore' }).status === 0;
}

export function stop(message) {
  console.error(message);
  process.exit(1);
}

/** Installs `packages` into `prefix` unless `isThere()`, or ends the process with `need`. */
export function provideFromCondaForge({ prefix, packages, isThere, need }) {
  if (isThere()) return;
  const install = ['create', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge'];
  if (works('micromamba', ['--version'])) {
    console.log(`Installing ${packages.join(', ')} from conda-forge into .tools/`);
    spawnSync('micromamba', [...install, ...packages, '--quiet'], { stdio: 'inherit' });
  }
  if (isThere()) return;
  const line = ['micromamba', ...install, ...packages].join(' ');
  stop(`${need}, or run this (conda works too):\n\n  ${line}\n`);
}
