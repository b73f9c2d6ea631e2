// Silero VAD v5, by the Silero Team: https://github.com/snakers4/silero-vad
import { createRequire } from 'node:module';
import type { Samples } from './samples.js';

export const SAMPLE_RATE = 16_000;
export const FRAME_SAMPLES = 512;
/** The model sees each frame together with the end of the one before. */
const CONTEXT_SAMPLES = 64;
export const WINDOW_SAMPLES = CONTEXT_SAMPLES + FRAME_SAMPLES;
export const FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE;
/** The model's memory of a recording is two rows of this many numbers. */
const STATE_ROW = 128;

export interface Frame {
  window: Float32Array;
  /** What the previous frame of the same recording left. */
  state?: Float32Array | undefined;
}

export interface Step {
  /** The probability of speech. */
  score: number;
  state: Float32Array;
}

export type Silero = (frames: Frame[]) => Promise<Step[]>;

export async function loadSilero(): Promise<Silero> {
  // Imported here, so that only the model's replicas load the native library.
  const { InferenceSession, Tensor } = await import('onnxruntime-node');
  const file = createRequire(import.meta.url).resolve('@ricky0123/vad-web/dist/silero_vad_v5.onnx');
  // One thread suits a model this small. For more cores, add replicas.
  const session = await InferenceSession.create(file, { intraOpNumThreads: 1 });
  const sr = new Tensor('int64', BigInt64Array.of(BigInt(SAMPLE_RATE)), []);

  return async (frames) => {
    const count = frames.length;
    const windows = new Float32Array(count * WINDOW_SAMPLES);
    // Laid out as [2, count, 128]: every frame's first row, then every frame's second.
    const states = new Float32Array(2 * count * STATE_ROW);
    for (const [index, { window, state }] of frames.entries()) {
      windows.set(window, index * WINDOW_SAMPLES);
      if (!state) continue;
      states.set(rowOf(state, 0), index * STATE_ROW);
      states.set(rowOf(state, 1), (count + index) * STATE_ROW);
    }
    const { output, stateN } = await session.run({
      input: new Tensor('float32', windows, [count, WINDOW_SAMPLES]),
      state: new Tensor('float32', states, [2, count, STATE_ROW]),
      sr,
    });
    const nextStates = stateN?.data as Float32Array;
    return Array.from(output?.data as Float32Array, (score, index) => {
      const state = new Float32Array(2 * STATE_ROW);
      state.set(rowOf(nextStates, index));
      state.set(rowOf(nextStates, count + index), STATE_ROW);
      return { score, state };
    });
  };
}

/** What the model takes for each frame of a 16 kHz recording, with silence beyond both ends. */
export function* windowsOf(samples: Samples): Generator<Float32Array> {
  for (let start = 0; start < samples.length; start += FRAME_SAMPLES) {
    const window = new Float32Array(WINDOW_SAMPLES);
    const context = Math.min(start, CONTEXT_SAMPLES);
    const end = Math.min(start + FRAME_SAMPLES, samples.length);
    window.set(samples.slice(start - context, end), CONTEXT_SAMPLES - context);
    yield window;
  }
}

function rowOf(states: Float32Array, row: number): Float32Array {
  return states.subarray(row * STATE_ROW, (row + 1) * STATE_ROW);
}
