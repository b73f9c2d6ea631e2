import { existsSync } from 'node:fs';
import { measureActorKeys } from '../actor-keys.js';
import { type Mode, using } from '../contenders.js';
import {
  type Findings,
  interleaved,
  median,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';
import { type Load, measure } from '../wrk.js';

const VOICE_PACKAGES = new URL('../../examples/voice-activity/node_modules', import.meta.url);
const FRAME = JSON.stringify(
  Array.from({ length: 576 }, (_, at) => Math.round(Math.sin(at / 9) * 50) / 100),
);

/** The Silero model of the voice-activity example, with and without batching. */
export async function measureVoiceModel({ rounds, seconds }: Settings): Promise<Findings> {
  if (!existsSync(VOICE_PACKAGES)) {
    return { markdown: 'The voice model is absent. Run: npm ci --prefix examples/voice-activity' };
  }
  const rate = (maxBatchSize: number) => (): Promise<number> => {
    const probe = { path: '/scoreFrame', body: FRAME };
    const application = {
      module: '../examples/voice-activity/model.ts',
      args: { maxBatchSize },
      probe,
    };
    return using('embedded', application, async ({ url }) => {
      const score = await (await fetch(url + probe.path, { method: 'POST', body: FRAME })).text();
      // The last digits depend on the size of the batch.
      const load = { ...probe, connections: 64, expected: score, tolerance: 1e-4 };
      return (await measure(url, load, seconds)).perSecond;
    });
  };
  const [alone = [], batched = []] = await interleaved(rounds, [rate(1), rate(32)]);
  const cells = [
    withSpread(alone),
    withSpread(batched),
    verdict(median(batched) / median(alone), '≥', 2),
  ];
  return {
    markdown: table(
      ['', 'one at a time', 'batches of 32', 'ratio (target)'],
      [['Frames/s', ...cells]],
    ),
  };
}

/** Each call changes its actor's state, which is on disk before the reply. */
export async function measureActors({ rounds, seconds }: Settings): Promise<Findings> {
  const row = (title: string, mode: Mode): Promise<string[]> =>
    using(mode, { module: 'apps/counter.ts' }, async ({ url }) => {
      const rate = (keys: number) => async (): Promise<number> => {
        const load: Load = { path: '/echo', connections: 64, keys };
        return (await measure(url, load, Math.ceil(seconds / 2))).perSecond;
      };
      return [title, ...(await interleaved(rounds, [rate(1), rate(1000)])).map(withSpread)];
    });
  const memory = async (mode: Mode): Promise<string> => {
    const samples = await measureActorKeys(mode, 100_000);
    const marks = samples.filter(({ keys }) => [20_000, 60_000, 100_000].includes(keys));
    return marks.map(({ residentMiB }) => Math.max(...residentMiB)).join(', ');
  };
  const rows = [
    [...(await row('lmdb, embedded', 'embedded')), await memory('embedded')],
    [...(await row('Redis, over NATS', 'nats')), await memory('nats')],
  ];
  return {
    markdown: table(
      [
        '',
        'one key (calls/s)',
        '1,000 keys (calls/s)',
        'the larger of two replicas after 20,000, 60,000 and 100,000 keys (RSS, MiB)',
      ],
      rows,
    ),
  };
}
