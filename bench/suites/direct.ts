import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { closeAll, eventually, startCluster, type Transport } from '../../test/support/index.js';
import { withContenders } from '../contenders.js';
import {
  emptySamples,
  type Findings,
  figure,
  interleaved,
  medianRatio,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';
import { SMALL_JSON, wrk } from '../wrk.js';
import { COMPOSED, ECHO, LOADS, scoreOf } from './peers.js';
import { TITLES } from './peers-report.js';

const WAYS = [
  { name: 'embedded', mode: 'embedded', direct: 'auto' },
  { name: 'cluster', mode: 'nats', direct: 'auto' },
  { name: 'cluster, `--direct off`', mode: 'nats', direct: 'off' },
] as const;

/** The first row's warm-up does most of the compiling for the others. */
const ROWS = [
  { row: 'echo', warmUpSeconds: 5, relation: '≥', target: 0.9 },
  { row: 'latency', warmUpSeconds: 1, relation: '≤', target: 1.25 },
  { row: 'bytes', warmUpSeconds: 1, relation: '≥', target: 0.6 },
] as const;

const FROZEN = { runMs: 12_000, fromMs: 2000, forMs: 8000, callEveryMs: 10 };

/** A cluster beside one machine, with the direct lane and without. */
export async function measureDirectLane({ rounds, seconds }: Settings): Promise<Findings> {
  const samples = emptySamples();
  for (let round = 0; round < rounds; round++) await takeTurns(Math.ceil(seconds / 2), samples);
  const rows = ROWS.map(({ row, relation, target }) => {
    const [embedded = [], direct = [], off = []] = WAYS.map(({ name }) => samples(row, name));
    const share = (scores: number[]): number => medianRatio(scores, embedded);
    const scores = [embedded, direct, off].map(withSpread);
    return [TITLES[row], ...scores, verdict(share(direct), relation, target), figure(share(off))];
  });
  const [direct, off] = [await failuresWhileFrozen('nats'), await failuresWhileFrozen('nats-only')];
  rows.push(['Calls that fail in 12 s, with NATS frozen for 8 s', '', direct, off, '', '']);
  const header = ['', ...WAYS.map(({ name }) => name), 'cluster ÷ embedded', 'with `--direct off`'];
  return { markdown: table(header, rows) };
}

/** A shared machine's speed drifts, so each ratio is of neighbouring turns of one second. */
function takeTurns(turns: number, samples: ReturnType<typeof emptySamples>): Promise<void> {
  return withContenders(async (start) => {
    const urls: string[] = [];
    for (const { mode, direct } of WAYS) {
      urls.push((await start(mode, { ...ECHO, env: { TROUPE_DIRECT: direct } })).url);
    }
    for (const { row, warmUpSeconds } of ROWS) {
      for (const url of urls) await wrk(url, LOADS[row], warmUpSeconds);
      const turnOf = (url: string) => async (): Promise<number> =>
        scoreOf(row, await wrk(url, LOADS[row], 1));
      const scores = await interleaved(turns, urls.map(turnOf));
      for (const [at, { name }] of WAYS.entries()) samples(row, name).push(...(scores[at] ?? []));
    }
  });
}

/** Each call crosses two links, and is sent on time whether or not earlier ones were answered. */
async function failuresWhileFrozen(transport: Transport): Promise<string> {
  const app = fileURLToPath(new URL(`../${COMPOSED.module}`, import.meta.url));
  try {
    const cluster = await startCluster({ transport, app });
    const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const succeeds = (): Promise<boolean> =>
      fetch(`${cluster.url}/echo`, { ...request, body: SMALL_JSON })
        .then(async (response) => (await response.text()) === SMALL_JSON)
        .catch(() => false);
    await eventually(succeeds);
    await cluster.linked(transport === 'nats' ? { direct: 2 } : { nats: 2 });
    const { runMs, fromMs, forMs, callEveryMs } = FROZEN;
    setTimeout(() => cluster.nats.kill('SIGSTOP'), fromMs);
    setTimeout(() => cluster.nats.kill('SIGCONT'), fromMs + forMs);
    const calls = Array.from({ length: runMs / callEveryMs }, (_, index) =>
      sleep(index * callEveryMs).then(succeeds),
    );
    const failed = (await Promise.all(calls)).filter((succeeded) => !succeeded).length;
    if (!cluster.logs.some(({ message }) => message.startsWith('Lost the connection to NATS'))) {
      throw new Error('No process noticed that NATS was frozen.');
    }
    return `${failed} of ${calls.length.toLocaleString('en')}`;
  } finally {
    await closeAll();
  }
}
