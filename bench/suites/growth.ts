import { randomBytes } from 'node:crypto';
import {
  type Application,
  cpuSeconds,
  type Service,
  using,
  withContenders,
} from '../contenders.js';
import { type Findings, figure, interleaved, median, type Settings, table } from '../figures.js';
import { simulateControlPlane } from '../simulated-agents.js';
import { type Load, wrk } from '../wrk.js';

const FAN_OUTS = 7;

function row(title: string, [usual = [], tenfold = []]: number[][]): string[] {
  const [a, b] = [median(usual), median(tenfold)];
  return [title, figure(a), figure(b), figure(b / a)];
}

/** The cost of each unit of work at the usual size and at ten times it, in a cluster. */
export async function measureGrowth({ rounds, seconds }: Settings): Promise<Findings> {
  const echo: Application = { module: 'apps/echo.ts' };
  const shortly = Math.ceil(seconds / 2);
  const microseconds =
    (url: string, load: Load, units = 1) =>
    async (): Promise<number> =>
      1e6 / (await wrk(url, load, shortly)).perSecond / units;

  const rows = await using('nats', echo, async ({ url }) => {
    await wrk(url, { path: '/echo', connections: 100 }, shortly);
    const crowds = [100, 1000].map((connections) =>
      microseconds(url, { path: '/echo', connections }),
    );
    const bodies = [588, 5880].map((kib) =>
      microseconds(url, { path: '/echo', connections: 8, body: randomBytes(kib * 1024) }, kib),
    );
    return [
      row('100 and 1,000 connections: µs a request', await interleaved(rounds, crowds)),
      row('Bodies of 588 KiB and 5.7 MiB: µs a KiB', await interleaved(rounds, bodies)),
    ];
  });

  const deepQueue = { module: 'apps/composed.ts', args: { maxQueuedRequests: 10_000 } };
  await using('nats', deepQueue, async ({ url }) => {
    const fanOut = (depth: number) => async (): Promise<number> => {
      const headers = { 'content-type': 'application/json' };
      return Number(
        await (await fetch(`${url}/fanOut`, { method: 'POST', headers, body: `${depth}` })).text(),
      );
    };
    await interleaved(3, [fanOut(10_000)]);
    rows.push(
      row(
        '1,000 and 10,000 calls queued: µs a call',
        await interleaved(FAN_OUTS, [fanOut(1000), fanOut(10_000)]),
      ),
    );
  });

  await withContenders(async (start) => {
    const [few, many] = [
      await start('nats', { ...echo, args: { replicas: 4 } }),
      await start('nats', { ...echo, args: { replicas: 40 } }),
    ];
    // Long enough for them all to start and warm up.
    await wrk(few.url, { path: '/echo', connections: 64 }, seconds);
    await wrk(many.url, { path: '/echo', connections: 640 }, seconds + 15);
    const proxyCpu = (service: Service, connections: number) => async (): Promise<number> => {
      const proxy = service.pids().slice(0, 1);
      const before = cpuSeconds(proxy);
      const { requests } = await wrk(service.url, { path: '/echo', connections }, shortly);
      return ((cpuSeconds(proxy) - before) * 1e6) / requests;
    };
    const [usual = [], sameLoad = [], tenfoldLoad = []] = await interleaved(rounds, [
      proxyCpu(few, 64),
      proxyCpu(many, 64),
      proxyCpu(many, 640),
    ]);
    rows.push(
      row("4 and 40 replicas, 64 connections: µs of the proxy's CPU a request", [usual, sameLoad]),
      row('The same, with 16 connections for each replica', [usual, tenfoldLoad]),
    );
  });

  const planes = [await simulateControlPlane(1000), await simulateControlPlane(10_000)];
  rows.push(
    row(
      '1,000 and 10,000 simulated replicas: ms to decide and publish',
      planes.map(({ roundMs }) => [roundMs]),
    ),
    row(
      'The same: KiB a second of reports',
      planes.map(({ reportBytes }) => [reportBytes / 1024]),
    ),
    row(
      'The same: KiB sent when one replica is replaced',
      planes.map(({ changeBytes }) => [changeBytes / 1024]),
    ),
  );
  return { markdown: table(['', 'usual', 'ten times', 'ratio'], rows) };
}
