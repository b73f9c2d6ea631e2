import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { closeAll } from '../test/support/cleanup.js';
import { freePort } from '../test/support/ports.js';
import { TestProcess } from '../test/support/process.js';
import { TemporaryFolder } from '../test/support/project.js';
import { startNats, startRedis } from '../test/support/servers.js';
import { startRay, whyNoRay } from './ray.js';
import { SMALL_JSON } from './wrk.js';

const FIRST_REPLY_TIMEOUT_MS = 120_000;
const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export type Mode = 'embedded' | 'nats';
export type Contender = Mode | 'ceiling' | 'moleculer' | 'ray';

export interface Service {
  url: string;
  adminUrl: string;
  /** Only in a cluster. */
  redisUrl: string | undefined;
  /** From the command to the first good reply. */
  startMs: number;
  /** Its own processes, and not NATS or Redis. The first is the one that takes requests. */
  pids(): number[];
}

export interface Application {
  /** Relative to bench/. */
  module: string;
  args?: object;
  env?: Record<string, string>;
  /** Sends standard output to a file, for when reading it would take the CPU that is measured. */
  logsToFile?: boolean;
  /** Its twin for Ray Serve: a script in bench/peers, and arguments. Default: the echo. */
  ray?: string[];
  /** Its bare twin, in bench/peers. Default: the echo. */
  ceiling?: string;
  /** A request that shows it to be up. Default: a JSON echo. */
  probe?: { path: string; body?: string };
}

export function whyAbsent(contender: Contender): string | undefined {
  if (contender === 'moleculer' && !existsSync(here('peers/moleculer/node_modules'))) {
    return 'Moleculer is absent. Run: npm ci --prefix bench/peers/moleculer';
  }
  return contender === 'ray' ? whyNoRay() : undefined;
}

/** Lends `work` a way to start contenders, and then ends every process of them. */
export async function withContenders<Result>(
  work: (start: typeof startContender) => Promise<Result>,
): Promise<Result> {
  try {
    return await work(startContender);
  } finally {
    await closeAll();
  }
}

export function using<Result>(
  contender: Contender,
  application: Application,
  work: (service: Service) => Promise<Result>,
): Promise<Result> {
  return withContenders(async (start) => work(await start(contender, application)));
}

async function startContender(
  contender: Contender,
  application: Application,
  cli = here('../dist/troupe.js'),
): Promise<Service> {
  const [port, adminPort] = [await freePort(), await freePort()];
  const launch = await prepare(contender, application, `${port}`, `${adminPort}`, cli);
  const [url, adminUrl] = [`http://127.0.0.1:${port}`, `http://127.0.0.1:${adminPort}`];
  const began = performance.now();
  const processes = launch();
  await firstReply(url, application, processes);
  const pids = (): number[] => processes.flatMap((one) => [one.pid, ...one.descendants()]);
  const { args } = processes[0] as TestProcess;
  const redisUrl = args.includes('--redis') ? args[args.indexOf('--redis') + 1] : undefined;
  return { url, adminUrl, redisUrl, startMs: performance.now() - began, pids };
}

async function prepare(
  contender: Contender,
  { module, args, env, logsToFile, ray = ['ray_app.py'], ceiling = 'bare-server.mjs' }: Application,
  port: string,
  adminPort: string,
  cli: string,
): Promise<() => TestProcess[]> {
  const folder = new TemporaryFolder({
    'troupe.json': JSON.stringify({
      applications: [{ name: 'bench', module: resolve(here('.'), module), args }],
    }),
  });
  const node = (...parameters: string[]): TestProcess => {
    const options = { cwd: folder.root, env };
    if (!logsToFile) return new TestProcess(process.execPath, parameters, options);
    const redirect = ['-c', 'exec "$@" >"$0"', folder.path('output.log')];
    return new TestProcess('sh', [...redirect, process.execPath, ...parameters], options);
  };
  if (contender === 'ceiling') return () => [node(here(`peers/${ceiling}`), port)];
  if (contender === 'ray') return () => [startRay(ray, port, folder)];
  const run = [cli, 'run', 'troupe.json', '--port', port, '--admin-port', adminPort];
  if (contender === 'embedded') return () => [node(...run)];

  const nats = await startNats();
  const peer = here('peers/moleculer/node.cjs');
  if (contender === 'moleculer')
    return () => [node(peer, 'gateway', nats.url, port), node(peer, 'service', nats.url)];
  // As compose runs it: on disk before each reply.
  const redis = await startRedis({ args: ['--appendfsync', 'always'] });
  return () => [node(...run, '--nats', nats.url, '--redis', redis.url)];
}

async function firstReply(
  url: string,
  { probe }: Application,
  processes: TestProcess[],
): Promise<void> {
  const { path = '/echo', body = SMALL_JSON } = probe ?? {};
  const headers = { 'content-type': 'application/json', 'x-troupe-key': 'probe' };
  const giveUpAt = performance.now() + FIRST_REPLY_TIMEOUT_MS;
  while (performance.now() < giveUpAt && processes.every(({ running }) => running)) {
    const response = await fetch(url + path, { method: 'POST', headers, body }).catch(() => {});
    await response?.arrayBuffer();
    if (response?.ok) return;
    await sleep(25);
  }
  throw new Error(`It never answered.\n${processes.map((one) => one.report()).join('\n')}`);
}

function sumOver(paths: string[], pattern: RegExp): number {
  const read = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');
  return paths.reduce((sum, path) => sum + Number(pattern.exec(read(path))?.[1] ?? 0), 0);
}

/** Proportional set size: pages that processes share are counted once among them. */
export function memoryMiB(pids: readonly number[]): number {
  return (
    sumOver(
      pids.map((pid) => `/proc/${pid}/smaps_rollup`),
      /^Pss:\s+(\d+)/m,
    ) / 1024
  );
}

export function cpuSeconds(pids: readonly number[]): number {
  const threads = pids
    .map((pid) => `/proc/${pid}/task`)
    .filter(existsSync)
    .flatMap((tasks) => readdirSync(tasks).map((thread) => `${tasks}/${thread}/schedstat`));
  return sumOver(threads, /^(\d+)/) / 1e9;
}
