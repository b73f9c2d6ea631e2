import type { Entry, Episode } from './traffic.js';

const FAILURES = [502, 503, 504, 'cut', 'lost'] as const;
const HEADINGS = ['step', 'times', 'requests', ...FAILURES, 'slowest ms', 'longest s'];

/** A row for each kind of step: its requests, how they failed, and how long recovery took. */
export function tabulate(episodes: readonly Episode[], entries: readonly Entry[]): string {
  const row = (name: string, own: readonly Episode[]): unknown[] => {
    const requests = entries.filter(({ episode }) => own.includes(episode));
    return [
      name,
      own.length,
      requests.length,
      ...FAILURES.map((failure) => requests.filter(({ result }) => result === failure).length),
      Math.round(requests.reduce((most, one) => Math.max(most, one.longestWaitMs), 0)),
      (Math.max(...own.map(({ durationMs = 0 }) => durationMs)) / 1000).toFixed(1),
    ];
  };
  const names = [...new Set(episodes.map(({ name }) => name))].sort();
  const named = (name: string): Episode[] => episodes.filter((episode) => episode.name === name);
  const rows = [HEADINGS, ...names.map((name) => row(name, named(name))), row('all', episodes)];
  const widths = HEADINGS.map((_, at) => Math.max(...rows.map((cells) => `${cells[at]}`.length)));
  const pad = (cell: unknown, at: number): string =>
    at === 0 ? `${cell}`.padEnd(widths[at]!) : `${cell}`.padStart(widths[at]!);
  return rows.map((cells) => cells.map(pad).join('  ')).join('\n');
}
