// `npm run check:python`: ruff on all Python, and mypy on the worker. `-- --write` mends what it can.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { providePython } from './python-tools.mjs';
import { ROOT } from './root.mjs';

const WORKER = 'packages/replica/assets/python';
const write = process.argv.includes('--write');
const CHECKS = [
  ['ruff', 'check', ...(write ? ['--fix'] : [])],
  ['ruff', 'format', ...(write ? [] : ['--check'])],
  ['mypy', '--strict', '--python-version=3.10', '--cache-dir=.tools/mypy-cache', WORKER],
];

const bin = providePython();
for (const [tool, ...args] of CHECKS) {
  const { status } = spawnSync(join(bin, tool), args, { cwd: ROOT, stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
