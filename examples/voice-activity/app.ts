import { readFile } from 'node:fs/promises';
import { api, deployment, type Handle, io, job, ServeError } from 'troupe-serve';
import { listen } from './live.js';
import voiceModel, { type ModelArgs, type VoiceModel } from './model.js';
import { resample } from './resample.js';
import { findSegments, type Segment } from './segments.js';
import { FRAME_SECONDS, SAMPLE_RATE, windowsOf } from './silero.js';
import { readWav } from './wav.js';
import { WavError } from './wav-error.js';

/** For a request. A job has no such limit, but its input has one. */
const LONGEST_SECONDS = 300;
const LARGEST_JOB_BYTES = 16 * 2 ** 20;
/** About a second of sound. */
const FRAMES_PER_REPORT = 32;
/** An open socket takes a slot. */
const SLOTS = 256;

interface Scored {
  scores: number[];
  seconds: number;
}

class VoiceActivity {
  constructor(private readonly model: Handle<VoiceModel>) {}

  segments = api(
    { input: io.file(), description: 'Finds the speech in a WAV file. Times are in seconds.' },
    async (file) => speechIn(await this.#scoreFile(file, LONGEST_SECONDS)),
  );

  scores = api(
    { input: io.file(), description: 'The probability of speech in each 32 ms of a WAV file.' },
    async (file) => (await this.#scoreFile(file, LONGEST_SECONDS)).scores,
  );

  live = api(
    { input: io.stream(), description: 'Judges 16-bit mono sound at 16 kHz as it arrives.' },
    async function* (this: VoiceActivity, sound) {
      yield* listen(sound, (frame) => this.model.step(frame));
    },
  );

  recordings = api(
    {
      input: io.file({ maxBytes: LARGEST_JOB_BYTES }),
      description: 'Finds the speech in a long WAV file, as a job.',
    },
    // Recordings that run side by side share the model's batches.
    job({ maxConcurrent: 4 }, async (file: File, run) => {
      const report = (done: number, of: number): void =>
        run.progress({ percent: Math.floor((100 * done) / of), seconds: Math.floor(done) });
      const scored = await this.#scoreFile(file, Number.POSITIVE_INFINITY, report);
      run.progress({ percent: 100, seconds: Math.floor(scored.seconds) });
      return speechIn(scored);
    }),
  );

  async fetch(request: Request): Promise<Response> {
    const isPage = new URL(request.url).pathname === '/';
    if (!isPage) throw new ServeError(404, 'See /-/docs for the routes.');
    const page = await readFile(new URL('./microphone.html', import.meta.url));
    return new Response(page, { headers: { 'content-type': 'text/html' } });
  }

  /**
   * It decodes one frame and then waits for the model, so other requests get their turn all along.
   * Once the request or the job is cancelled, the next call of the handle throws.
   */
  async #scoreFile(
    file: File,
    longestSeconds: number,
    report?: (doneSeconds: number, ofSeconds: number) => void,
  ): Promise<Scored> {
    try {
      const { samples, sampleRate } = readWav(
        Buffer.from(await file.arrayBuffer()),
        longestSeconds,
      );
      const seconds = samples.length / sampleRate;
      const scores: number[] = [];
      let state: Float32Array | undefined;
      // Each frame needs the state that the last one left, so batches fill across uploads.
      for (const window of windowsOf(resample(samples, sampleRate, SAMPLE_RATE))) {
        if (scores.length % FRAMES_PER_REPORT === 0)
          report?.(scores.length * FRAME_SECONDS, seconds);
        const step = await this.model.step({ window, state });
        scores.push(step.score);
        state = step.state;
      }
      return { scores, seconds };
    } catch (error) {
      // A 4xx also tells a job not to try again.
      throw error instanceof WavError ? new ServeError(error.status, error.message) : error;
    }
  }
}

function speechIn({ scores, seconds }: Scored): { seconds: number; segments: Segment[] } {
  return { seconds, segments: findSegments(scores, FRAME_SECONDS, seconds) };
}

export default (args: ModelArgs = {}) =>
  deployment(VoiceActivity, {
    requestTimeoutMs: LONGEST_SECONDS * 1000,
    maxOngoingRequests: SLOTS,
  }).bind(voiceModel(args));
