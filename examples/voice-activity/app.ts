import { api, deployment, type Handle, io, ServeError } from 'troupe-serve';
import voiceModel, { type ModelArgs, type VoiceModel } from './model.js';
import { resample } from './resample.js';
import { findSegments } from './segments.js';
import { FRAME_SECONDS, SAMPLE_RATE, windowsOf } from './silero.js';
import { type Recording, readWav } from './wav.js';
import { WavError } from './wav-error.js';

const LONGEST_SECONDS = 300;

class VoiceActivity {
  constructor(private readonly model: Handle<VoiceModel>) {}

  segments = api(
    { input: io.file(), description: 'Finds the speech in a WAV file. Times are in seconds.' },
    async (file) => {
      const { scores, seconds } = await this.#scoreFile(file);
      return { seconds, segments: findSegments(scores, FRAME_SECONDS, seconds) };
    },
  );

  scores = api(
    { input: io.file(), description: 'The probability of speech in each 32 ms of a WAV file.' },
    async (file) => (await this.#scoreFile(file)).scores,
  );

  async #scoreFile(file: File): Promise<{ scores: number[]; seconds: number }> {
    const { samples, sampleRate } = await decode(file);
    const scores: number[] = [];
    let state: Float32Array | undefined;
    // Each frame needs the state that the last one left, so batches fill across uploads.
    for (const window of windowsOf(resample(samples, sampleRate, SAMPLE_RATE))) {
      const step = await this.model.step({ window, state });
      scores.push(step.score);
      state = step.state;
    }
    return { scores, seconds: samples.length / sampleRate };
  }
}

async function decode(file: File): Promise<Recording> {
  try {
    return readWav(Buffer.from(await file.arrayBuffer()), LONGEST_SECONDS);
  } catch (error) {
    throw error instanceof WavError ? new ServeError(error.status, error.message) : error;
  }
}

export default (args: ModelArgs = {}) =>
  deployment(VoiceActivity, { requestTimeoutMs: LONGEST_SECONDS * 1000 }).bind(voiceModel(args));
