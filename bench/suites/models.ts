import { existsSync } from 'node:fs';
import { using } from '../contenders.js';
import {
  type Findings,
  interleaved,
  median,
  type Settings,
  table,
  verdict,
  withSpread,
} from '../figures.js';
import { measure } from '../wrk.js';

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
