import { measureActorKeys } from '../actor-keys.js';
import { type Mode, withContenders } from '../contenders.js';
import {
  type Findings,
  figure,
  interleaved,
  median,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';
import { startWorkerd, whyNoWorkerd } from '../workerd.js';
import { type Load, warmUp, wrk } from '../wrk.js';

const MODES: readonly Mode[] = ['embedded', 'nats'];
const STORES = ['lmdb, embedded', 'Redis, a cluster'];

interface Row {
  title: string;
  load: Load;
  /** For Troupe's figure ÷ workerd's. */
  target?: ['≥' | '≤', number];
}

const load = (keys: number, connections: number): Load => ({ path: '/echo', keys, connections });

const ROWS: readonly Row[] = [
  { title: 'One key, 64 connections (calls/s)', load: load(1, 64), target: ['≥', 1.5] },
  { title: '1,000 keys, 64 connections (calls/s)', load: load(1000, 64) },
  { title: 'One key, one connection (p50, ms)', load: load(1, 1), target: ['≤', 2] },
  { title: '1,000 keys in turn, one connection (p50, ms)', load: load(1000, 1) },
];

/** Each call changes its actor's state, which is on disk before the reply. */
export async function measureActors(settings: Settings): Promise<Findings> {
  const speed = whyNoWorkerd() ?? (await compareWithWorkerd(settings));
  const rows = [];
  for (const [at, mode] of MODES.entries()) rows.push([STORES[at] as string, await memory(mode)]);
  const title = 'the larger of two replicas after 20,000, 60,000 and 100,000 keys (RSS, MiB)';
  return { markdown: `${speed}\n\n${table(['', title], rows)}` };
}

export function compareWithWorkerd({ rounds, seconds }: Settings): Promise<string> {
  return withContenders(async (start) => {
    const urls = [await startWorkerd()];
    for (const mode of MODES) urls.push((await start(mode, { module: 'apps/counter.ts' })).url);
    for (const url of urls) {
      for (const keys of [1000, 1]) await warmUp(url, load(keys, 64));
    }
    const rows: string[][] = [];
    for (const row of ROWS) {
      const measurements = urls.map((url) => () => score(url, row.load, seconds));
      const [peer = [], ...ours] = await interleaved(rounds, measurements);
      const ratios = ours.map((values) => median(values) / median(peer));
      const judged = ratios.map((ratio) =>
        row.target ? verdict(ratio, ...row.target) : figure(ratio),
      );
      rows.push([row.title, ...[peer, ...ours].map(withSpread), ...judged]);
    }
    return table(['', 'workerd', ...STORES, 'lmdb ÷ workerd', 'Redis ÷ workerd'], rows);
  });
}

async function score(url: string, load: Load, seconds: number): Promise<number> {
  if (load.connections === 1) return (await wrk(url, load, Math.ceil(seconds / 5))).p50Ms;
  return (await wrk(url, load, Math.ceil(seconds / 2))).perSecond;
}

async function memory(mode: Mode): Promise<string> {
  const samples = await measureActorKeys(mode, 100_000);
  const marks = samples.filter(({ keys }) => [20_000, 60_000, 100_000].includes(keys));
  return marks.map(({ residentMiB }) => Math.max(...residentMiB)).join(', ');
}
