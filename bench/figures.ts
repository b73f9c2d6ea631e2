export interface Settings {
  rounds: number;
  seconds: number;
  /** False for a quick look at Troupe alone, in the python suite. */
  ray: boolean;
}

/** What a suite gives: a Markdown table, and perhaps a chart. */
export interface Findings {
  markdown: string;
  svg?: string;
}

/** A shared machine's speed drifts, so each of `ours` is divided by the one measured beside it. */
export function medianRatio(ours: readonly number[], theirs: readonly number[]): number {
  return median(theirs.map((their, turn) => (ours[turn] as number) / their));
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (
    ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2
  );
}

export function figure(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

/** The median, and half the range as a share of it. */
export function withSpread(values: readonly number[]): string {
  const spread = (Math.max(...values) - Math.min(...values)) / 2 / median(values);
  return `${figure(median(values))} ±${Math.round(spread * 100)}%`;
}

export function verdict(value: number, relation: '≥' | '≤', target: number): string {
  const holds = relation === '≥' ? value >= target : value <= target;
  return `${figure(value)} (${relation} ${figure(target)}${holds ? '' : ': **missed**'})`;
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

/** Runs the measurements in turn, round after round, so that a slow minute weighs on all alike. */
export async function interleaved(
  rounds: number,
  measurements: readonly (() => Promise<number>)[],
): Promise<number[][]> {
  const results = measurements.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, measurement] of measurements.entries()) results[at]?.push(await measurement());
  }
  return results;
}

/** Gives the list of measurements for a row and a contender, which starts empty. */
export function emptySamples(): (row: string, contender: string) => number[] {
  const taken = new Map<string, number[]>();
  return (row, contender) => {
    const key = `${row}/${contender}`;
    return taken.get(key) ?? (taken.set(key, []).get(key) as number[]);
  };
}
