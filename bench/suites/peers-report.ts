import { barChart, type Panel } from '../chart.js';
import { type Contender, type Mode, whyAbsent } from '../contenders.js';
import { type Findings, median, medianRatio, table, verdict, withSpread } from '../figures.js';

const NAMES: Record<Contender, string> = {
  ceiling: 'bare node:http',
  embedded: 'Troupe, embedded',
  nats: 'Troupe, a cluster',
  moleculer: 'Moleculer over NATS',
  ray: 'Ray Serve',
};

export const TITLES = {
  echo: 'JSON echo, 64 connections (requests/s)',
  latency: 'JSON echo, one connection (p50, ms)',
  bytes: '588 KiB echoed, 8 connections (requests/s)',
  stream: 'Streams of 100 chunks, 16 connections (streams/s)',
  composed: 'Ingress → handle → reply, 64 connections (requests/s)',
  model: 'Batched model, 128 connections (requests/s)',
  modelLatency: 'Batched model, one connection (p50, ms)',
  start: 'Command to first reply (ms)',
  memory: 'Memory after the first reply (PSS, MiB)',
};
export type Row = keyof typeof TITLES;

/** One value for each round. */
export type Samples = (row: Row, contender: Contender) => number[];

/** The model takes 5 ms, and 0.1 ms for each of up to 32 items. */
const MODEL_LIMIT_PER_SECOND = 32 / 0.0082;
const MODEL_ALONE_MS = 5.1;

export function reportOnPeers(samples: Samples): Findings {
  const all = Object.keys(NAMES) as Contender[];
  const present = all.filter((contender) => !whyAbsent(contender));
  const rows = (Object.keys(TITLES) as Row[]).map((row) => [
    TITLES[row],
    ...present.map((one) => (samples(row, one).length > 0 ? withSpread(samples(row, one)) : '')),
  ]);
  const panels = (['echo', 'stream', 'start', 'memory'] as const).map(
    (row): Panel => ({
      title: TITLES[row],
      bars: present
        .filter((one) => samples(row, one).length > 0)
        .map((one) => ({
          label: NAMES[one],
          value: median(samples(row, one)),
          ours: NAMES[one].startsWith('Troupe'),
        })),
    }),
  );
  const parts = [table(['', ...present.map((one) => NAMES[one])], rows), targets(samples)];
  return {
    markdown: [...parts, ...all.flatMap((one) => whyAbsent(one) ?? [])].join('\n\n'),
    svg: barChart(panels),
  };
}

function targets(samples: Samples): string {
  const value = (row: Row, contender: Contender): number => median(samples(row, contender));
  const over = (row: Row, peer: Contender) => (mode: Mode) =>
    medianRatio(samples(row, mode), samples(row, peer));
  const line = (
    title: string,
    of: (mode: Mode) => number,
    relation: '≥' | '≤',
    embedded?: number,
    nats?: number,
  ): string[] => {
    const cell = (mode: Mode, target?: number): string => {
      if (Number.isNaN(of(mode))) return 'peer absent';
      return target === undefined ? '' : verdict(of(mode), relation, target);
    };
    return [title, cell('embedded', embedded), cell('nats', nats)];
  };
  return table(
    ['ratio (target)', 'embedded', 'a cluster'],
    [
      line('JSON echo ÷ bare server', over('echo', 'ceiling'), '≥', 0.55, 0.55),
      line('JSON echo ÷ Moleculer', over('echo', 'moleculer'), '≥', undefined, 2),
      line('JSON echo ÷ Ray Serve', over('echo', 'ray'), '≥', undefined, 40),
      line('p50 ÷ bare server', over('latency', 'ceiling'), '≤', 4),
      line('p50 ÷ Moleculer', over('latency', 'moleculer'), '≤', undefined, 1.1),
      line('588 KiB ÷ bare server', over('bytes', 'ceiling'), '≥', 0.45, 0.12),
      line(
        'Through a handle ÷ own echo',
        (mode) => medianRatio(samples('composed', mode), samples('echo', mode)),
        '≥',
        0.5,
        0.5,
      ),
      line('Streams ÷ Ray Serve', over('stream', 'ray'), '≥', 5, 5),
      line(
        "Batched model ÷ the model's limit",
        (mode) => value('model', mode) / MODEL_LIMIT_PER_SECOND,
        '≥',
        0.85,
        0.8,
      ),
      line(
        "Its p50 − the model's time (ms)",
        (mode) => value('modelLatency', mode) - MODEL_ALONE_MS,
        '≤',
        1.5,
        1.5,
      ),
      line('Time to first reply ÷ Ray Serve', over('start', 'ray'), '≤', 1 / 5),
      line('Memory ÷ Ray Serve', over('memory', 'ray'), '≤', 1 / 3),
    ],
  );
}
