// One Python environment in .tools/python, for the tests and for `npm run check:python`.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './root.mjs';

const PREFIX = join(ROOT, '.tools', 'python');
const BIN = join(PREFIX, 'bin');
/** The same names on conda-forge and on PyPI. */
const PACKAGES = ['numpy', 'pydantic', 'scikit-learn', 'uv', 'ruff', 'mypy'];
/** Written last, so that an install that was interrupted, or is of another list, is made again. */
const DONE = join(PREFIX, `.has-${PACKAGES.join('-')}`);
const IS_RECENT = 'import sys; sys.exit(sys.version_info < (3, 10))';

/** Returns the folder of the environment's programs, or ends the process with what to install. */
export function providePython() {
  if (existsSync(DONE) && existsSync(join(BIN, 'python'))) return BIN;
  for (const install of [fromCondaForge, fromPyPI]) {
    rmSync(PREFIX, { recursive: true, force: true });
    if (!install()) continue;
    writeFileSync(DONE, '');
    return BIN;
  }
  console.error(
    `The tests need a Python environment with ${PACKAGES.join(', ')}, and none could be made. ` +
      'Install micromamba, or Python 3.10 or later with its venv module (python3-venv on Debian), ' +
      'and run this again.',
  );
  process.exit(1);
}

function fromCondaForge() {
  if (!succeeds('micromamba', ['--version'], 'ignore')) return false;
  console.log('Installing Python and its packages from conda-forge into .tools/');
  const flags = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge'];
  return succeeds('micromamba', [
    'create',
    ...flags,
    '--prefix',
    PREFIX,
    'python=3.12',
    ...PACKAGES,
  ]);
}

function fromPyPI() {
  if (!succeeds('python3', ['-c', IS_RECENT], 'ignore')) return false;
  console.log('Installing Python packages with pip into .tools/');
  return (
    succeeds('python3', ['-m', 'venv', PREFIX]) &&
    succeeds(join(BIN, 'python'), ['-m', 'pip', 'install', '--quiet', ...PACKAGES])
  );
}

function succeeds(command, args, stdio = 'inherit') {
  return spawnSync(command, args, { stdio }).status === 0;
}
