import { lazySamples, type Samples } from './samples.js';
import { findChunks } from './wav-chunks.js';
import { damaged, unsupported, WavError } from './wav-error.js';
import { sampleReader } from './wav-samples.js';

export interface Recording {
  /** Reading them may throw a `WavError` too. */
  samples: Samples;
  sampleRate: number;
}

/** With this format tag, the real one stands further on in the chunk. */
const EXTENSIBLE = 0xfffe;
const LOWEST_RATE_HZ = 4000;
const HIGHEST_RATE_HZ = 384_000;

/** Reads integer, float, A-law and µ-law WAV files of any channel count, and mixes them to one. */
export function readWav(file: Buffer, longestSeconds: number): Recording {
  const { format, data, littleEndian } = findChunks(file);
  const field = (at: number): number => format.getUint16(at, littleEndian);
  const formatTag = field(0) === EXTENSIBLE && format.byteLength >= 26 ? field(24) : field(0);
  const channels = field(2);
  const sampleRate = format.getUint32(4, littleEndian);
  const bits = field(14);
  if (channels === 0) throw damaged('it has no channels');
  if (sampleRate < LOWEST_RATE_HZ || sampleRate > HIGHEST_RATE_HZ) {
    throw damaged(`its sample rate is ${sampleRate} Hz`);
  }

  const sampleBytes = Math.ceil(bits / 8);
  const read = sampleReader(formatTag, sampleBytes);
  if (!read) {
    throw unsupported(`The WAV file is compressed (format ${formatTag}, ${bits} bits a sample)`);
  }
  const blockBytes = sampleBytes * channels;
  if (field(12) !== blockBytes) {
    throw damaged(`${channels} channels of ${bits} bits do not make blocks of ${field(12)} bytes`);
  }

  const length = Math.floor(data.byteLength / blockBytes);
  if (length > longestSeconds * sampleRate) {
    const lasts = `The recording lasts ${Math.ceil(length / sampleRate)} s`;
    throw new WavError(413, `${lasts}. Send it in parts of at most ${longestSeconds} s.`);
  }
  const samples = lazySamples(length, (start, end) => {
    const mixed = new Float32Array(end - start);
    for (let index = start; index < end; index++) {
      let sum = 0;
      for (let channel = 0; channel < channels; channel++) {
        sum += read(data, index * blockBytes + channel * sampleBytes, littleEndian);
      }
      if (!Number.isFinite(sum)) throw damaged(`sample ${index} is not a number`);
      mixed[index - start] = sum / channels;
    }
    return mixed;
  });
  return { samples, sampleRate };
}
