import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freePort, isListening } from '../../test/support/ports.js';
import { TestProcess } from '../../test/support/process.js';
import { cpuSeconds, type Mode, type Service, using, withContenders } from '../contenders.js';
import {
  type Findings,
  interleaved,
  median,
  medianRatio,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';

const JOBS = { module: 'apps/jobs.mjs' };
const BULLMQ = fileURLToPath(new URL('../peers/bullmq/', import.meta.url));
const MODES: readonly Mode[] = ['embedded', 'nats'];
const DAY_MS = 86_400_000;
/** V8 spends some seconds giving memory back after a load, which is not the cost of idling. */
const SETTLE_MS = 30_000;
const IDLE_SECONDS = 10;

async function ask<Answer = number>(url: string, input: object, path = '/load'): Promise<Answer> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url + path, {
    method: 'POST',
    headers,
    body: JSON.stringify(input),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${text}`);
  return text && JSON.parse(text);
}

const BESIDE_BULLMQ: Record<string, (url: string) => Promise<number>> = {
  'Empty jobs, one at a time (jobs/s)': (url) =>
    ask(url, { step: 'rate', queue: 'single', count: 2000 }),
  'Empty jobs, 32 at a time (jobs/s)': (url) =>
    ask(url, { step: 'rate', queue: 'many', count: 8000 }),
  'Submission to start, idle (p50, ms)': async (url) =>
    median(await ask<number[]>(url, { step: 'latencies', queue: 'single', count: 60 })),
};

export async function measureJobs(settings: Settings): Promise<Findings> {
  const alone: Record<string, string>[] = [];
  for (const mode of MODES) alone.push(await measureAlone(mode, settings));
  const rows = Object.keys(alone[0] ?? {}).map((title) => [
    title,
    ...alone.map((cells) => cells[title] ?? ''),
  ]);
  const second = table(['(target)', 'lmdb, embedded', 'Redis, a cluster'], rows);
  return { markdown: `${await compareWithBullMq(settings)}\n\n${second}` };
}

function compareWithBullMq({ rounds }: Settings): Promise<string> | string {
  if (!existsSync(`${BULLMQ}node_modules`)) {
    return 'BullMQ is absent. Run: npm ci --prefix bench/peers/bullmq';
  }
  return withContenders(async (start) => {
    const [embedded, cluster] = [await start('embedded', JOBS), await start('nats', JOBS)];
    const port = await freePort();
    const peer = new TestProcess(process.execPath, [
      `${BULLMQ}queue.mjs`,
      cluster.redisUrl as string,
      `${port}`,
    ]);
    await peer.until(() => isListening(port));
    const urls = [embedded.url, cluster.url, `http://127.0.0.1:${port}`];
    const rows = [];
    for (const [title, measure] of Object.entries(BESIDE_BULLMQ)) {
      for (const url of urls) await measure(url);
      const results = await interleaved(
        rounds,
        urls.map((url) => () => measure(url)),
      );
      const [, ours = [], theirs = []] = results;
      const target = title.includes('ms')
        ? verdict(median(ours), '≤', 10)
        : `${verdict(medianRatio(ours, theirs), '≥', 1)} of BullMQ`;
      rows.push([title, ...results.map(withSpread), target]);
    }
    return table(
      ['', 'Troupe, lmdb', 'Troupe, Redis', 'BullMQ, the same Redis', 'on Redis (target)'],
      rows,
    );
  });
}

async function measureAlone(mode: Mode, { rounds }: Settings): Promise<Record<string, string>> {
  const scheduled = await using(mode, JOBS, async (service) => {
    const { url } = service;
    await ask(url, { count: 50 }, '/reminders');
    const lateness = (await ask<number[]>(url, { count: 500 }, '/reminders')).sort((a, b) => a - b);
    const growth = await costGrowth(
      rounds,
      (count) => ask(url, { step: 'fill', queue: 'many', count, delayMs: DAY_MS }),
      () => ask(url, { step: 'rate', queue: 'many', count: 3000 }),
    );
    return { lateMs: lateness[494] as number, growth, idle: await idlePercent(service) };
  });
  const waiting = await using(mode, JOBS, async ({ url }) => {
    const fill = (count: number): Promise<unknown> =>
      ask(url, { step: 'fill', queue: 'many', count });
    await ask(url, { step: 'hold' });
    return await costGrowth(rounds, fill, async () => {
      await fill(3000);
      return await ask(url, { step: 'drainRate', count: 3000 });
    });
  });
  return {
    'How late a reminder starts (p99, ms)': verdict(scheduled.lateMs, '≤', 100),
    "A job's cost with 100,000 scheduled ÷ with 10,000": verdict(scheduled.growth, '≤', 1.5),
    "A job's cost with 100,000 waiting ÷ with 10,000": verdict(waiting, '≤', 1.5),
    'Idle with 100,000 scheduled, % of a core': verdict(scheduled.idle, '≤', 2),
  };
}

async function costGrowth(
  rounds: number,
  fill: (count: number) => Promise<unknown>,
  rate: () => Promise<number>,
): Promise<number> {
  const rates = [];
  for (const more of [10_000, 90_000]) {
    await fill(more);
    await rate();
    rates.push(median((await interleaved(rounds, [rate])).flat()));
  }
  return (rates[0] as number) / (rates[1] as number);
}

async function idlePercent({ pids }: Service): Promise<number> {
  await sleep(SETTLE_MS);
  const before = cpuSeconds(pids());
  await sleep(IDLE_SECONDS * 1000);
  return (100 * (cpuSeconds(pids()) - before)) / IDLE_SECONDS;
}
