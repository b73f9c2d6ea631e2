import { NEW, OLD, provideLastRelease } from '../../test/upgrade/versions.js';
import { type Mode, memoryMiB, withContenders } from '../contenders.js';
import { type Findings, figure, median, type Settings, table } from '../figures.js';
import { warmUp, wrk } from '../wrk.js';
import { COMPOSED, ECHO, LOADS, MODEL, scoreOf } from './peers.js';
import { type Row, TITLES } from './peers-report.js';

const MODES: readonly Mode[] = ['embedded', 'nats'];
const ROWS_BY_APPLICATION = [
  [ECHO, ['echo', 'latency', 'bytes', 'stream']],
  [COMPOSED, ['composed']],
  [MODEL, ['model']],
] as const;

/** This build ÷ the last release, for each pair of neighbouring one-second turns. */
export async function compareWithLastRelease({ rounds, seconds }: Settings): Promise<Findings> {
  await provideLastRelease();
  const ratios = new Map<Row, Record<Mode, number[]>>();
  const note = (row: Row, mode: Mode, [old, current]: number[]): void => {
    const byMode = ratios.get(row) ?? { embedded: [], nats: [] };
    ratios.set(row, byMode);
    byMode[mode].push((current as number) / (old as number));
  };
  for (let round = 0; round < rounds; round++) {
    for (const mode of MODES) {
      for (const [application, rows] of ROWS_BY_APPLICATION) {
        await withContenders(async (start) => {
          const services = [];
          for (const { cli } of [OLD, NEW]) services.push(await start(mode, application, cli));
          if (application === ECHO) {
            note(
              'start',
              mode,
              services.map(({ startMs }) => startMs),
            );
            note(
              'memory',
              mode,
              services.map(({ pids }) => memoryMiB(pids())),
            );
          }
          for (const { url } of services) await warmUp(url, LOADS[rows[0]]);
          for (const row of rows) {
            for (let turn = 0; turn < seconds; turn++) {
              // Each version goes first in every other turn, so that drift favours neither.
              const scores: number[] = [];
              for (const at of turn % 2 === 0 ? [0, 1] : [1, 0]) {
                scores[at] = scoreOf(row, await wrk(services[at]?.url as string, LOADS[row], 1));
              }
              note(row, mode, scores);
            }
          }
        });
      }
    }
  }
  const rows = [...ratios].map(([row, byMode]) => [
    TITLES[row],
    ...MODES.map((mode) => figure(median(byMode[mode]))),
  ]);
  return { markdown: table(['this version ÷ the last release', 'embedded', 'a cluster'], rows) };
}
