// Writes WAV files in the many ways that recorders and editors do.

type Write = (view: DataView, at: number, sample: number, little: boolean) => void;

const scaled = (sample: number, bits: number) => Math.round(sample * 2 ** (bits - 1));

const ENCODINGS = {
  uint8: [1, 1, (view, at, sample) => view.setUint8(at, scaled(sample, 8) + 128)],
  int16: [1, 2, (view, at, sample, little) => view.setInt16(at, scaled(sample, 16), little)],
  int24: [
    1,
    3,
    (view, at, sample, little) => {
      const bytes = Buffer.from(view.buffer);
      bytes[little ? 'writeIntLE' : 'writeIntBE'](scaled(sample, 24), at, 3);
    },
  ],
  int32: [1, 4, (view, at, sample, little) => view.setInt32(at, scaled(sample, 32), little)],
  float32: [3, 4, (view, at, sample, little) => view.setFloat32(at, sample, little)],
  float64: [3, 8, (view, at, sample, little) => view.setFloat64(at, sample, little)],
  // These three take the bytes themselves for samples.
  aLaw: [6, 1, (view, at, byte) => view.setUint8(at, byte)],
  muLaw: [7, 1, (view, at, byte) => view.setUint8(at, byte)],
  adpcm: [17, 1, (view, at, byte) => view.setUint8(at, byte)],
} satisfies Record<string, [formatTag: number, bytes: number, Write]>;

export interface WavStyle {
  encoding?: keyof typeof ENCODINGS;
  rate?: number;
  channels?: number;
  container?: 'RIFF' | 'RIFX' | 'RF64';
  extensible?: boolean;
  /** Whole chunks, before and after the audio. */
  before?: string;
  after?: string;
  /** Written in place of the true sizes of the file and of its data. */
  claimedSize?: number;
}

export function wavFile(samples: ArrayLike<number>, style: WavStyle = {}): Buffer {
  const { encoding = 'int16', rate = 16_000, channels = 1, container = 'RIFF' } = style;
  const [formatTag, bytes, write] = ENCODINGS[encoding];
  const little = container !== 'RIFX';
  const text = (latin1 = '') => Buffer.from(latin1, 'latin1');
  const number = (value: number, length: number) => {
    const buffer = Buffer.alloc(length);
    buffer[little ? 'writeUIntLE' : 'writeUIntBE'](value, 0, length);
    return buffer;
  };
  const chunk = (id: string, parts: Uint8Array[], size?: number) => {
    const body = Buffer.concat(parts);
    return Buffer.concat([text(id), number(size ?? body.length, 4), body]);
  };

  const data = new DataView(new ArrayBuffer(samples.length * channels * bytes));
  for (let index = 0; index < samples.length * channels; index++) {
    write(data, index * bytes, samples[Math.floor(index / channels)], little);
  }
  const extension = [number(22, 2), number(bytes * 8, 2), number(0, 4), number(formatTag, 2)];
  const format = chunk('fmt ', [
    number(style.extensible ? 0xfffe : formatTag, 2),
    number(channels, 2),
    number(rate, 4),
    number(rate * channels * bytes, 4),
    number(channels * bytes, 2),
    number(bytes * 8, 2),
    ...(style.extensible ? [...extension, Buffer.alloc(14)] : []),
  ]);
  const audio = chunk('data', [new Uint8Array(data.buffer)], style.claimedSize);
  const chunks = [text('WAVE'), text(style.before), format, audio, text(style.after)];
  return chunk(container, chunks, style.claimedSize);
}
