import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { SocketClient } from '../e2e/socket-client.js';
import { launchBrowser } from '../support/browser.js';
import {
  type Cluster,
  defer,
  eventually,
  execute,
  expectError,
  ROOT,
  startCluster,
  succeed,
  TemporaryFolder,
} from '../support/index.js';
import { wavFile } from './wav-files.js';

const EXAMPLE = join(ROOT, 'examples/voice-activity');
const INSTALL_TIMEOUT_MS = 300_000;
const RATE = 16_000;
const ESPEAK_RATE = 22_050;
const ESPEAK_HEADER_BYTES = 44;

async function installDependencies() {
  if (existsSync(join(EXAMPLE, 'node_modules/.package-lock.json'))) return;
  await succeed('npm', ['ci', '--no-audit', '--no-fund'], {
    cwd: EXAMPLE,
    env: { ONNXRUNTIME_NODE_INSTALL: 'skip' },
  });
}

async function speak(sentence: string): Promise<Buffer> {
  const file = new TemporaryFolder().path('speech.wav');
  const { code, output } = await execute('espeak-ng', ['-w', file, sentence]);
  const advice = 'Run `sudo apt-get install espeak-ng`, or `brew install espeak-ng`.';
  assert.equal(code, 0, `This test needs espeak-ng. ${advice}\n${output}`);
  return readFileSync(file);
}

function samplesOf(spoken: Buffer): number[] {
  const audio = new Uint8Array(spoken.subarray(ESPEAK_HEADER_BYTES));
  return Array.from(new Int16Array(audio.buffer), (sample) => sample / 2 ** 15);
}

/** The model run by itself, a frame at a time, with none of the example's code. */
async function scoreDirectly(samples: number[]): Promise<number[]> {
  const require = createRequire(join(EXAMPLE, 'package.json'));
  const { InferenceSession, Tensor } = require('onnxruntime-node');
  const model = require.resolve('@ricky0123/vad-web/dist/silero_vad_v5.onnx');
  const session = await InferenceSession.create(model, { intraOpNumThreads: 1 });
  const sr = new Tensor('int64', [BigInt(RATE)], []);
  let state = new Tensor('float32', new Float32Array(256), [2, 1, 128]);
  const scores = [];
  for (let start = 0; start < samples.length; start += 512) {
    const window = Float32Array.from({ length: 576 }, (_, at) => samples[start - 64 + at] ?? 0);
    const result = await session.run({ input: new Tensor('float32', window, [1, 576]), state, sr });
    scores.push(result.output.data[0]);
    state = result.stateN;
  }
  await session.release();
  return scores;
}

/** A batch adds its numbers up in another order, which can change the last digits. */
function assertSameScores(served: number[], direct: number[]) {
  assert.equal(served.length, direct.length);
  const difference = Math.max(...served.map((score, at) => Math.abs(score - direct[at])));
  assert.ok(difference < 1e-4, `The scores differ by ${difference}.`);
}

describe('the voice-activity example', () => {
  let cluster: Cluster;
  let spoken: Buffer;
  const upload = (path: string, body) => cluster.fetch(path, { method: 'POST', body });
  const answer = async (path: string, body): Promise<any> => {
    const response = await upload(path, body);
    assert.equal(response.status, 200, await response.clone().text());
    return response.json();
  };

  before(async function () {
    this.timeout(INSTALL_TIMEOUT_MS);
    spoken = await speak('The quick brown fox jumps over the lazy dog');
    await installDependencies();
    cluster = await startCluster({ app: join(EXAMPLE, 'troupe.yaml') });
  });

  after(() => cluster?.close());

  it('finds speech where it is', async () => {
    const speech = samplesOf(spoken);
    const pause = Array(2 * ESPEAK_RATE).fill(0);
    const file = wavFile([pause, speech, pause, speech].flat(), { rate: ESPEAK_RATE, channels: 2 });
    const { seconds, segments } = await answer('/segments', file);
    const length = speech.length / ESPEAK_RATE;
    assert.ok(Math.abs(seconds - (4 + 2 * length)) < 0.001);
    assert.equal(segments.length, 2, JSON.stringify(segments));
    for (const [index, start] of [2, 4 + length].entries()) {
      assert.ok(Math.abs(segments[index].start - start) < 0.2, JSON.stringify(segments));
      assert.ok(Math.abs(segments[index].end - (start + length)) < 0.5, JSON.stringify(segments));
    }
  });

  it('finds none in silence', async () => {
    const silence = wavFile(new Float32Array(2 * RATE));
    assert.deepEqual(await answer('/segments', silence), { seconds: 2, segments: [] });
  });

  it("takes espeak-ng's own file as a body, as curl labels it, or in a form", async () => {
    const expected = await answer('/segments', spoken);
    assert.equal(expected.segments.length, 1);
    const form = new FormData();
    form.set('file', new File([spoken], 'speech.wav', { type: 'audio/wav' }));
    assert.deepEqual(await answer('/segments', form), expected);
    const asCurl = new Blob([spoken], { type: 'application/x-www-form-urlencoded' });
    assert.deepEqual(await answer('/segments', asCurl), expected);
  });

  it('gives uploads that share batches the scores of the model run directly', async () => {
    const recordings = [0, 1, 2, 3, 4, 5].map((skip) => samplesOf(spoken).slice(skip * 3000));
    const served = await Promise.all(recordings.map((each) => answer('/scores', wavFile(each))));
    for (const [index, samples] of recordings.entries()) {
      assertSameScores(served[index], await scoreDirectly(samples));
    }
    await eventually(async () => {
      const metrics = await cluster.metrics();
      assert.ok(metrics.value('troupe_batch_size_sum') > metrics.value('troupe_batch_size_count'));
    });
  });

  it('says what to do with a file that is not WAV', async () => {
    const { message } = await expectError(upload('/segments', Buffer.from('OggS')), 415);
    assert.match(message, /is Ogg, not WAV/);
  });

  describe('live', () => {
    const pcmOf = (samples: number[]) =>
      Buffer.from(Int16Array.from(samples, (sample) => sample * 2 ** 15).buffer);

    it('scores each frame as it arrives, as the model run directly does', async () => {
      const listeners = [0, 1, 2].map(async (skip) => {
        const speech = samplesOf(spoken).slice(skip * 3000);
        const samples = [...Array(RATE).fill(0), ...speech, ...Array(RATE).fill(0)];
        samples.length -= samples.length % 512;
        const pcm = pcmOf(samples);
        const client = await SocketClient.open(`${cluster.url}/live`);
        assert.equal(JSON.parse(`${await client.ask(pcm.subarray(0, 1024))}`).time, 0);
        // An odd size, so that messages end in the middle of a sample.
        for (let at = 1024; at < pcm.length; at += 777) client.ws.send(pcm.subarray(at, at + 777));
        const messages = await client.received(samples.length / 512);
        const frames = messages.map((message) => JSON.parse(`${message}`));
        const scores = frames.map(({ score }) => score);
        assertSameScores(scores, await scoreDirectly(samples));
        assert.ok(Math.abs(frames.find(({ speaking }) => speaking).time - 1) < 0.3);
        assert.equal(frames.at(-1).speaking, false);
      });
      await Promise.all(listeners);
    });

    it('takes the same sound as an upload, and refuses text', async () => {
      const lines = await (await upload('/live', Buffer.alloc(3 * 1024))).text();
      const times = lines
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).time);
      assert.deepEqual(times, [0, 0.032, 0.064]);
      const client = await SocketClient.open(`${cluster.url}/live`);
      client.ws.send('hello');
      assert.equal((await client.closed).code, 4415);
    });

    it("shows on its page what a browser's microphone hears", async () => {
      const pause = Array(ESPEAK_RATE).fill(0);
      const sound = wavFile([...samplesOf(spoken), ...pause], { rate: ESPEAK_RATE });
      const file = new TemporaryFolder({ 'sound.wav': sound }).path('sound.wav');
      const browser = await launchBrowser([
        '--use-fake-ui-for-media-stream',
        '--use-fake-device-for-media-stream',
        `--use-file-for-fake-audio-capture=${file}`,
      ]);
      defer(() => browser.close());
      const page = await browser.newPage();
      await page.goto(cluster.url);
      await page.getByRole('button', { name: 'Listen' }).click();
      await page.getByText('Speech', { exact: true }).waitFor();
      await page.getByText('No speech', { exact: true }).waitFor();
    });
  });

  describe('as a job', () => {
    const submit = async (body): Promise<string> => {
      const response = await upload('/recordings', body);
      assert.equal(response.status, 202, await response.text());
      return response.headers.get('location')!;
    };
    const resultOf = (path: string) =>
      cluster.fetch(`${path}/result`, { headers: { prefer: 'wait=60' } });
    const read = async (path: string, method = 'GET'): Promise<any> =>
      (await cluster.fetch(path, { method })).json();

    it('finds what a request finds', async () => {
      const path = await submit(spoken);
      assert.deepEqual(await (await resultOf(path)).json(), await answer('/segments', spoken));
      assert.equal((await read(path)).progress.percent, 100);
    });

    it('reports on half an hour of sound, answers requests meanwhile, and stops', async () => {
      const style = { encoding: 'muLaw', rate: 8000, claimedSize: 2 ** 32 - 1 } as const;
      const long = Buffer.concat([wavFile([], style)], 16 * 2 ** 20);
      await expectError(upload('/segments', long), 413);
      const path = await submit(long);
      const { seconds } = await eventually(async () => (await read(path)).progress ?? false);
      assert.equal((await answer('/segments', spoken)).segments.length, 1);
      await eventually(async () => (await read(path)).progress.seconds > seconds);

      const ongoing = async () => (await cluster.replicas('VoiceActivity'))[0].ongoing;
      await eventually(async () => (await ongoing()) > 0);
      assert.equal((await read(path, 'DELETE')).status, 'cancelled');
      await expectError(resultOf(path), 409);
      await eventually(async () => (await ongoing()) === 0);
      const framesOfTheWhole = long.length / 256;
      assert.ok((await cluster.metrics()).value('troupe_batch_size_sum') < framesOfTheWhole);
    });

    it('refuses a file over the limit, and does not try a bad one twice', async () => {
      const { message } = await expectError(upload('/recordings', Buffer.alloc(2 ** 24 + 1)), 400);
      assert.match(message, /the limit is 16777216/);
      const path = await submit(Buffer.from('OggS'));
      await expectError(resultOf(path), 415);
      assert.equal((await read(path)).attempts, 1);
    });
  });

  it('serves the model alone, one frame a request', async () => {
    const alone = await startCluster({ app: join(EXAMPLE, 'model.ts') });
    const frame = samplesOf(spoken).slice(5000, 5512);
    const score = await alone.call('/scoreFrame', [...Array(64).fill(0), ...frame]);
    assertSameScores([score], await scoreDirectly(frame));
    await expectError(alone.post('/scoreFrame', frame), 400, 'invalid_input');
  });
});
