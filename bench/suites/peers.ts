import { randomBytes } from 'node:crypto';
import { type Contender, memoryMiB, using, whyAbsent, withContenders } from '../contenders.js';
import { emptySamples, type Findings, interleaved, median, type Settings } from '../figures.js';
import { type Load, type Measured, measure, warmUp, wrk } from '../wrk.js';
import { type Row, reportOnPeers, type Samples } from './peers-report.js';

const MODES = ['embedded', 'nats'] as const;
export const ECHO = { module: 'apps/echo.ts' };
export const COMPOSED = { module: 'apps/composed.ts' };
export const MODEL = { module: 'apps/model.ts', probe: { path: '/batched' } };

const STREAM = Array.from({ length: 100 }, (_, index) => `token ${index} `).join('');
export const LOADS = {
  echo: { path: '/echo', connections: 64 },
  latency: { path: '/echo', connections: 1 },
  bytes: { path: '/echo', connections: 8, body: randomBytes(588 * 1024) },
  stream: { path: '/stream', connections: 16, expected: STREAM },
  composed: { path: '/echo', connections: 64 },
  model: { path: '/batched', connections: 128 },
  modelLatency: { path: '/batched', connections: 1 },
} satisfies Partial<Record<Row, Load>>;

interface Entry {
  row: keyof typeof LOADS;
  contender: Contender;
  url: string;
}

export async function compareWithPeers({ rounds, seconds }: Settings): Promise<Findings> {
  const samples: Samples = emptySamples();
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    await measureSideBySide(seconds, samples);
    await measureAlone(seconds, samples);
  }
  return reportOnPeers(samples);
}

function present(...contenders: Contender[]): Contender[] {
  return contenders.filter((contender) => !whyAbsent(contender));
}

export function scoreOf(row: Entry['row'], { perSecond, p50Ms }: Measured): number {
  return LOADS[row].connections === 1 ? p50Ms : perSecond;
}

/** A shared machine's speed drifts within a minute, so close rivals take turns of one second. */
function measureSideBySide(seconds: number, samples: Samples): Promise<void> {
  return withContenders(async (start) => {
    const [echo, latency, bytes]: [Entry[], Entry[], Entry[]] = [[], [], []];
    for (const contender of present('ceiling', ...MODES, 'moleculer')) {
      const { url } = await start(contender, ECHO);
      echo.push({ row: 'echo', contender, url });
      latency.push({ row: 'latency', contender, url });
      if (contender !== 'moleculer') bytes.push({ row: 'bytes', contender, url });
    }
    for (const contender of MODES) {
      echo.push({ row: 'composed', contender, url: (await start(contender, COMPOSED)).url });
    }

    for (const entries of [echo, latency, bytes]) {
      for (const { row, url } of entries) await warmUp(url, LOADS[row]);
      const turns = entries.map(({ row, url }) => async (): Promise<number> => {
        return scoreOf(row, await wrk(url, LOADS[row], 1));
      });
      const scores = await interleaved(seconds, turns);
      for (const [at, { row, contender }] of entries.entries()) {
        samples(row, contender).push(median(scores[at] as number[]));
      }
    }
  });
}

/** Ray is busy even when idle, and processes that run side by side would share their memory. */
async function measureAlone(seconds: number, samples: Samples): Promise<void> {
  const record = async ({ row, contender, url }: Entry): Promise<void> => {
    samples(row, contender).push(scoreOf(row, await measure(url, LOADS[row], seconds)));
  };
  const rowsOf: Partial<Record<Contender, Entry['row'][]>> = {
    embedded: ['stream'],
    nats: ['stream'],
    ray: ['echo', 'latency', 'bytes', 'stream'],
  };
  for (const contender of present('ceiling', ...MODES, 'moleculer', 'ray')) {
    await using(contender, ECHO, async ({ url, startMs, pids }) => {
      samples('start', contender).push(startMs);
      samples('memory', contender).push(memoryMiB(pids()));
      for (const row of rowsOf[contender] ?? []) await record({ row, contender, url });
    });
  }
  for (const contender of MODES) {
    await using(contender, MODEL, async ({ url }) => {
      await record({ row: 'model', contender, url });
      await record({ row: 'modelLatency', contender, url });
    });
  }
  await using('ceiling', MODEL, ({ url }) =>
    record({ row: 'modelLatency', contender: 'ceiling', url }),
  );
}
