import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterStatus, ReplicaStatus } from '@troupe/protocol/control/status';
import { cpuSeconds, type Mode, memoryMiB, using, withContenders } from '../contenders.js';
import {
  type Findings,
  figure,
  interleaved,
  median,
  medianRatio,
  type Settings,
  table,
  verdict,
} from '../figures.js';
import { usefulRate } from '../open-loop.js';
import { SMALL_JSON, warmUp, wrk } from '../wrk.js';

const IDLE_SECONDS = 20;
/** V8 compacts the heap of a new process once it looks idle, which can be 20 s after its start. */
const SETTLE_MS = 30_000;

const MEASUREMENTS: Record<string, (mode: Mode, settings: Settings) => Promise<string>> = {
  'Useful throughput at twice capacity ÷ its peak': overload,
  'Memory (MiB) after 0.2, 0.6 and 1.2 million requests': memoryOverTime,
  'Echo rate with `--access-log all` ÷ without': accessLogCost,
  'Idle, % of a core': idleCpu,
  'From a burst to a new replica starting (s)': burst,
  'From zero replicas to a reply (s)': wake,
};

export async function measureSteadiness(settings: Settings): Promise<Findings> {
  const rows: string[][] = [];
  for (const [title, measurement] of Object.entries(MEASUREMENTS)) {
    console.error(title);
    rows.push([
      title,
      await measurement('embedded', settings),
      await measurement('nats', settings),
    ]);
  }
  return { markdown: table(['(target)', 'embedded', 'a cluster'], rows) };
}

function overload(mode: Mode, { seconds }: Settings): Promise<string> {
  return using(mode, { module: 'apps/model.ts', probe: { path: '/single' } }, async ({ url }) => {
    const peak = (await wrk(url, { path: '/single', connections: 32 }, seconds)).perSecond;
    return verdict((await usefulRate(`${url}/single`, 2 * peak, 2 * seconds)) / peak, '≥', 0.8);
  });
}

function memoryOverTime(mode: Mode): Promise<string> {
  return using(mode, { module: 'apps/echo.ts' }, async ({ url, pids }) => {
    const readings: string[] = [];
    let requests = 0;
    for (const mark of [200_000, 600_000, 1_200_000]) {
      while (requests < mark)
        requests += (await wrk(url, { path: '/echo', connections: 64 }, 1)).requests;
      readings.push(figure(memoryMiB(pids())));
    }
    return readings.join(', ');
  });
}

export function accessLogCost(mode: Mode, { rounds, seconds }: Settings): Promise<string> {
  const load = { path: '/echo', connections: 64 };
  return withContenders(async (start) => {
    const measurements: (() => Promise<number>)[] = [];
    for (const TROUPE_ACCESS_LOG of ['errors', 'all']) {
      const env = { TROUPE_ACCESS_LOG };
      const { url } = await start(mode, { module: 'apps/echo.ts', env, logsToFile: true });
      await warmUp(url, load);
      measurements.push(async () => (await wrk(url, load, 1)).perSecond);
    }
    const [without = [], logging = []] = await interleaved(rounds * seconds, measurements);
    return verdict(medianRatio(logging, without), '≥', 0.85);
  });
}

function idleCpu(mode: Mode): Promise<string> {
  return using(mode, { module: 'apps/echo.ts' }, async ({ pids }) => {
    await sleep(SETTLE_MS);
    const before = cpuSeconds(pids());
    await sleep(IDLE_SECONDS * 1000);
    return verdict(((cpuSeconds(pids()) - before) / IDLE_SECONDS) * 100, '≤', 2);
  });
}

async function untilReplicas(adminUrl: string, holds: (count: number) => boolean): Promise<void> {
  const giveUpAt = performance.now() + 60_000;
  while (performance.now() < giveUpAt) {
    const status = (await (await fetch(`${adminUrl}/api/status`)).json()) as ClusterStatus;
    const replicas: ReplicaStatus[] = status.applications[0]?.deployments[0]?.replicas ?? [];
    if (holds(replicas.length)) return;
    await sleep(20);
  }
  throw new Error(`The replica count never came to ${holds}.`);
}

/** With the default window, after enough idle time to fill its short part with zeros. */
function burst(mode: Mode): Promise<string> {
  const application = {
    module: 'apps/model.ts',
    args: { autoscaling: { maxReplicas: 4 } },
    probe: { path: '/slow' },
  };
  return using(mode, application, async ({ url, adminUrl }) => {
    await sleep(5000);
    const began = performance.now();
    const load = wrk(url, { path: '/slow', connections: 128 }, 4);
    await untilReplicas(adminUrl, (count) => count > 1);
    const seconds = (performance.now() - began) / 1000;
    await load;
    return verdict(seconds, '≤', 3);
  });
}

function wake(mode: Mode, { rounds }: Settings): Promise<string> {
  const autoscaling = { minReplicas: 0, maxReplicas: 1, windowMs: 500, downscaleDelayMs: 500 };
  return using(
    mode,
    { module: 'apps/echo.ts', args: { autoscaling } },
    async ({ url, adminUrl }) => {
      const seconds: number[] = [];
      while (seconds.length < rounds) {
        await untilReplicas(adminUrl, (count) => count === 0);
        const began = performance.now();
        const reply = await (
          await fetch(`${url}/echo`, { method: 'POST', body: SMALL_JSON })
        ).text();
        if (reply !== SMALL_JSON) throw new Error(`Waking gave ${reply}`);
        seconds.push((performance.now() - began) / 1000);
      }
      return verdict(median(seconds), '≤', 1.5);
    },
  );
}
