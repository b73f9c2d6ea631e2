import { api, batch, deployment, io } from 'troupe-serve';
import { type Frame, loadSilero, type Silero, type Step, WINDOW_SAMPLES } from './silero.js';

export interface ModelArgs {
  maxBatchSize?: number;
}

export class VoiceModel {
  readonly step: (frame: Frame) => Promise<Step>;
  #silero!: Silero;

  constructor(maxSize: number) {
    this.step = batch({ maxSize }, (frames: Frame[]) => this.#silero(frames));
  }

  async setup(): Promise<void> {
    this.#silero = await loadSilero();
  }

  scoreFrame = api(
    {
      input: io.tensor({ type: 'float32', dims: [WINDOW_SAMPLES] }),
      description: 'The probability of speech in one frame: 576 samples at 16 kHz, from -1 to 1.',
    },
    async ({ data }) => (await this.step({ window: data })).score,
  );
}

/** app.ts puts this behind its decoder. Served by itself, it answers `POST /scoreFrame`. */
export default ({ maxBatchSize = 32 }: ModelArgs = {}) => deployment(VoiceModel).bind(maxBatchSize);
