import { ServeError } from 'troupe-serve';
import { isSpeech } from './segments.js';
import { FRAME_SAMPLES, FRAME_SECONDS, type Frame, type Step, WINDOW_SAMPLES } from './silero.js';

const SAMPLE_BYTES = 2;
const FRAME_BYTES = FRAME_SAMPLES * SAMPLE_BYTES;

export interface LiveFrame {
  /** Where the frame begins, in seconds from the start of the sound. */
  time: number;
  /** The probability of speech. */
  score: number;
  speaking: boolean;
}

/** Judges each 32 ms of a sound as soon as it has arrived. */
export async function* listen(
  pieces: AsyncIterable<Uint8Array | string>,
  step: (frame: Frame) => Promise<Step>,
): AsyncGenerator<LiveFrame> {
  let speaking = false;
  let state: Float32Array | undefined;
  let count = 0;
  for await (const window of windowsFrom(pieces)) {
    const { score, state: next } = await step({ window, state });
    state = next;
    const time = Number((count++ * FRAME_SECONDS).toFixed(3));
    speaking = isSpeech(score, speaking);
    yield { time, score, speaking };
  }
}

/** The pieces are 16-bit little-endian samples at 16 kHz, and may be cut anywhere. */
async function* windowsFrom(
  pieces: AsyncIterable<Uint8Array | string>,
): AsyncGenerator<Float32Array> {
  let window = new Float32Array(WINDOW_SAMPLES);
  let rest = Buffer.alloc(0);
  for await (const piece of pieces) {
    if (typeof piece === 'string') {
      throw new ServeError(415, 'Send binary messages of 16-bit mono sound at 16 kHz.');
    }
    rest = Buffer.concat([rest, piece]);
    for (; rest.length >= FRAME_BYTES; rest = rest.subarray(FRAME_BYTES)) {
      const context = window.subarray(FRAME_SAMPLES);
      window = new Float32Array(WINDOW_SAMPLES);
      window.set(context);
      for (let at = 0; at < FRAME_SAMPLES; at++) {
        window[context.length + at] = rest.readInt16LE(at * SAMPLE_BYTES) / 2 ** 15;
      }
      yield window;
    }
  }
}
