import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { fileURLToPath } from 'node:url';
import { TestProcess } from '../test/support/process.js';
import type { TemporaryFolder } from '../test/support/project.js';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export const RAY_PYTHON = process.env.BENCH_RAY_PYTHON ?? here('../.tools/ray/bin/python');
/** Set once the benchmark has moved into a network of its own. */
const ISOLATED = 'BENCH_ISOLATED';

/**
 * Ray asks cloud metadata addresses what it is running on. So where it is installed, the whole run
 * moves into a network that has only loopback.
 */
export function isolateFromNetwork(): void {
  if (!existsSync(RAY_PYTHON) || process.env[ISOLATED]) return;
  const unshare = [...(process.getuid?.() === 0 ? [] : ['--map-root-user']), '--net'];
  const inside = [...unshare, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  if (spawnSync('unshare', [...inside, 'true']).status !== 0) return;
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [ISOLATED]: '1' };
  process.exit(
    spawnSync('unshare', [...inside, ...command], { stdio: 'inherit', env }).status ?? 1,
  );
}

export function whyNoRay(): string | undefined {
  if (!existsSync(RAY_PYTHON)) {
    return 'Ray Serve is absent. docs/performance.md says how to install it.';
  }
  // Anyone can set the variable, so the interfaces have the last word.
  const onlyLoopback = Object.keys(networkInterfaces()).join() === 'lo';
  if (process.env[ISOLATED] && onlyLoopback) return undefined;
  return 'Ray Serve is absent: it runs only under `unshare --net`, with only loopback up.';
}

/** Runs a script of bench/peers with its arguments, and with `home` for all of Ray's files. */
export function startRay(
  [script, ...args]: readonly string[],
  port: string,
  home: TemporaryFolder,
): TestProcess {
  const refusal = whyNoRay();
  if (refusal) throw new Error(refusal);
  // This file tells Ray that it is in no cloud.
  home.write({ 'ray_bootstrap_config.yaml': 'provider: {type: local}\n' });
  const env = {
    HOME: home.root,
    PYTHONPATH: here('apps/python'),
    RAY_USAGE_STATS_ENABLED: '0',
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: '0',
    RAY_SERVE_THROUGHPUT_OPTIMIZED: '1',
    // Not part of the fast mode, yet faster than actor calls between its proxy and a replica.
    RAY_SERVE_USE_GRPC_BY_DEFAULT: '1',
    // By default its workers yield the cores to every other process, the load generator included.
    RAY_worker_niceness: '0',
  };
  const parameters = [here(`peers/${script}`), ...args, port, home.root];
  return new TestProcess(RAY_PYTHON, parameters, { cwd: home.root, env });
}
