import { figure, median, table, verdict, withSpread } from '../figures.js';

const NAMES = {
  typescript: 'Troupe, TypeScript',
  troupe: 'Troupe, Python',
  ray: 'Ray Serve',
};
type Side = keyof typeof NAMES;

const TITLES = {
  echo: 'JSON echo, 64 connections (requests/s)',
  latency: 'JSON echo, one connection (p50, ms)',
  tensor: 'A 588 KiB tensor in, 3 numbers out, 8 connections (requests/s)',
  digits: 'Digits in batches of 32, 64 connections (requests/s)',
  start: 'Echo: command to first reply (ms)',
  memory: 'Echo: memory after the first reply (PSS, MiB)',
  digitsStart: 'Digits: command to first reply (ms)',
  digitsMemory: 'Digits: memory after the first reply (PSS, MiB)',
};
type Row = keyof typeof TITLES;

/** One value for each round. */
export type Samples = (row: Row, side: Side) => number[];

export function reportOnPython(samples: Samples): string {
  const sides = (Object.keys(NAMES) as Side[]).filter((side) => samples('echo', side).length > 0);
  const rows = (Object.keys(TITLES) as Row[]).map((row) => [
    TITLES[row],
    ...sides.map((side) => (samples(row, side).length > 0 ? withSpread(samples(row, side)) : '')),
  ]);
  return `${table(['', ...sides.map((side) => NAMES[side])], rows)}\n\n${targets(samples)}`;
}

function targets(samples: Samples): string {
  // Round by round, since the two sides of a round were measured together.
  const against = (row: Row, side: Side, compare = (a: number, b: number) => a / b): number =>
    median(
      samples(row, side).map((theirs, at) => compare(samples(row, 'troupe')[at] as number, theirs)),
    );
  const addedMs = against('latency', 'typescript', (a, b) => a - b);
  const lines: [title: string, value: number, target?: ['≥' | '≤', number]][] = [
    ['JSON echo ÷ Ray Serve', against('echo', 'ray'), ['≥', 25]],
    ['JSON echo ÷ TypeScript', against('echo', 'typescript'), ['≥', 0.5]],
    ['p50 − TypeScript (ms)', addedMs, ['≤', 0.25]],
    ['Tensor ÷ Ray Serve', against('tensor', 'ray'), ['≥', 4]],
    ['Digits ÷ Ray Serve', against('digits', 'ray'), ['≥', 10]],
    ['Echo: time to first reply ÷ Ray Serve', against('start', 'ray'), ['≤', 1 / 4]],
    ['Echo: memory ÷ Ray Serve', against('memory', 'ray'), ['≤', 1 / 4]],
    ['Digits: time to first reply ÷ Ray Serve', against('digitsStart', 'ray')],
    ['Digits: memory ÷ Ray Serve', against('digitsMemory', 'ray')],
  ];
  return table(
    ['Troupe with Python', 'result (target)'],
    lines
      .filter(([, value]) => !Number.isNaN(value))
      .map(([title, value, target]) => [title, target ? verdict(value, ...target) : figure(value)]),
  );
}
