import { setTimeout as sleep } from 'node:timers/promises';
import { residentBytes } from '../../test/support/process-table.js';
import {
  type Application,
  cpuSeconds,
  type Service,
  using,
  withContenders,
} from '../contenders.js';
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
import { echoesPerSecond, openSockets, uploadedMiBPerSecond } from '../live-loads.js';

const LIVE: Application = {
  module: 'apps/live.mjs',
  ceiling: 'bare-live-server.mjs',
  probe: { path: '/count' },
};
const CONTENDERS = ['ceiling', 'embedded', 'nats'] as const;
const [BUSY, FEW, MANY] = [64, 1000, 10_000];
const IDLE_SECONDS = 3;
/** In proportion, with room for noise. */
const MOST_GROWTH = 1.5;

type Samples = ReturnType<typeof emptySamples>;
type Idle = Awaited<ReturnType<typeof measureIdle>>;

/** WebSockets and streamed uploads, beside a bare server that does the same. */
export async function measureLiveTraffic({ rounds, seconds }: Settings): Promise<Findings> {
  const samples = await takeTurns(rounds * Math.ceil(seconds / 3));
  const idle: Idle[] = [];
  for (const contender of CONTENDERS) idle.push(await using(contender, LIVE, measureIdle));

  const besideBare = (title: string, row: string, target: number): string[] => [
    title,
    ...CONTENDERS.map((contender) => {
      const own = samples(row, contender);
      if (contender === 'ceiling') return withSpread(own);
      return `${withSpread(own)}; ${verdict(medianRatio(own, samples(row, 'ceiling')), '≥', target)}`;
    }),
  ];
  const atMost = (title: string, values: number[], target: number): string[] => [
    title,
    ...values.map((value, at) => (at === 0 ? figure(value) : verdict(value, '≤', target))),
  ];
  const ofIdle = (name: keyof Idle): number[] => idle.map((each) => each[name]);
  const crowding = CONTENDERS.map((each) =>
    medianRatio(samples('echo', each), samples('crowd', each)),
  );
  const relayed = samples('upload, relayed', 'ceiling');
  const relayedShare = figure(medianRatio(relayed, samples('upload', 'ceiling')));
  const rows = [
    besideBare('Echo on 64 sockets: messages a second; ÷ bare', 'echo', 0.5),
    besideBare('One streamed upload: MiB a second; ÷ bare', 'upload', 0.3),
    ['The same, piped on to an idle process', `${withSpread(relayed)}; ${relayedShare}`, '', ''],
    atMost('10,000 idle sockets: KiB each in the proxy', ofIdle('proxyKiB'), 30),
    ['The same: KiB each in the replica', '', ...ofIdle('replicaKiB').slice(1).map(figure)],
    ['The same: % of a core, in all processes', ...ofIdle('percentOfCore').map(figure)],
    atMost('Time for a message, on 640 sockets ÷ on 64', crowding, MOST_GROWTH),
    atMost('CPU to open a socket, among 10,000 ÷ among 1,000', ofIdle('opening'), MOST_GROWTH),
    atMost('Time for a message, beside 10,000 idle ÷ 1,000', ofIdle('echoing'), MOST_GROWTH),
  ];
  return { markdown: table(['', 'bare `ws` server', 'embedded', 'a cluster'], rows) };
}

function takeTurns(turns: number): Promise<Samples> {
  return withContenders(async (start) => {
    const loads: { row: string; contender: string; run(): Promise<number> }[] = [];
    const opened = [];
    for (const contender of CONTENDERS) {
      const { url } = await start(contender, LIVE);
      const crowd = await openSockets(url, 10 * BUSY);
      opened.push(...crowd);
      loads.push(
        { row: 'echo', contender, run: () => echoesPerSecond(crowd.slice(0, BUSY), 1) },
        { row: 'crowd', contender, run: () => echoesPerSecond(crowd, 1) },
        { row: 'upload', contender, run: () => uploadedMiBPerSecond(`${url}/count`, 1) },
      );
      if (contender !== 'ceiling') continue;
      const relayed = (): Promise<number> => uploadedMiBPerSecond(`${url}/relayed`, 1);
      loads.push({ row: 'upload, relayed', contender, run: relayed });
    }
    loads.sort((a, b) => a.row.localeCompare(b.row));
    const runs = loads.map(({ run }) => run);
    await interleaved(1, runs);
    const scores = await interleaved(turns, runs);
    for (const socket of opened) socket.close();
    const samples = emptySamples();
    for (const [at, { row, contender }] of loads.entries()) {
      samples(row, contender).push(...(scores[at] ?? []));
    }
    return samples;
  });
}

/** In new processes, so that no socket fits into memory that an earlier load has left free. */
async function measureIdle(service: Service) {
  const pids = service.pids();
  const cpuOf = async (work: () => Promise<unknown>): Promise<number> => {
    const before = cpuSeconds(pids);
    await work();
    return cpuSeconds(pids) - before;
  };
  const startBytes = pids.map((pid) => residentBytes(pid));
  const sockets = await openSockets(service.url, BUSY);
  const busy = [...sockets];
  const cpuToReach = async (count: number): Promise<number> => {
    const more = count - sockets.length;
    const open = async (): Promise<number> =>
      sockets.push(...(await openSockets(service.url, more)));
    return (await cpuOf(open)) / more;
  };

  await echoesPerSecond(busy, 1);
  await cpuToReach(FEW / 2);
  const few = { opening: await cpuToReach(FEW), rate: await echoesPerSecond(busy, 2) };
  const opening = await cpuToReach(MANY);
  const idleCpu = await cpuOf(() => sleep(IDLE_SECONDS * 1000));
  const [proxyKiB = 0, ...others] = pids.map(
    (pid, at) => (residentBytes(pid) - (startBytes[at] as number)) / 1024 / MANY,
  );
  const rate = await echoesPerSecond(busy, 2);
  for (const socket of sockets) socket.close();
  return {
    proxyKiB,
    replicaKiB: Math.max(0, ...others),
    percentOfCore: (100 * idleCpu) / IDLE_SECONDS,
    opening: opening / few.opening,
    echoing: few.rate / rate,
  };
}
