import assert from 'node:assert/strict';
import { resample } from '../../examples/voice-activity/resample.js';
import { findSegments } from '../../examples/voice-activity/segments.js';
import { readWav } from '../../examples/voice-activity/wav.js';
import { type WavStyle, wavFile } from './wav-files.js';

const SAMPLES = [0, 0.5, -0.5, -1, 0.25, 127 / 128];
const read = (file: Buffer) => [...readWav(file, 1).samples.slice()];

describe("the voice-activity example's WAV reader", () => {
  for (const [name, style] of Object.entries<WavStyle>({
    '8 bits': { encoding: 'uint8' },
    '16 bits in stereo': { channels: 2 },
    '24 bits, extensible, in six channels': { encoding: 'int24', extensible: true, channels: 6 },
    '32 bits': { encoding: 'int32' },
    'floats, extensible': { encoding: 'float32', extensible: true },
    doubles: { encoding: 'float64' },
    'big-endian': { container: 'RIFX', encoding: 'int24' },
    RF64: {
      container: 'RF64',
      before: `ds64\x1c\0\0\0${'\0'.repeat(28)}`,
      claimedSize: 2 ** 32 - 1,
    },
    'tags around the audio': { before: 'LIST\x05\0\0\0data!\0', after: 'id3 \x04\0\0\0tags' },
    'an odd chunk without its padding': { before: 'JUNK\x03\0\0\0odd' },
    'streamed, with a huge size': { claimedSize: 0x7ffff000 },
    'streamed, with no size': { claimedSize: 0 },
  })) {
    it(`reads ${name}`, () => assert.deepEqual(read(wavFile(SAMPLES, style)), SAMPLES));
  }

  it('reads telephone recordings', () => {
    const levels = (bytes, encoding) => read(wavFile(bytes, { encoding })).map((x) => x * 2 ** 15);
    assert.deepEqual(levels([0xd5, 0x55, 0xaa, 0x2a], 'aLaw'), [8, -8, 32256, -32256]);
    assert.deepEqual(levels([0xff, 0xfe, 0x80, 0x00], 'muLaw'), [0, 8, 32124, -32124]);
  });

  it('reads the whole samples of a file that was cut short, and none of an empty one', () => {
    assert.deepEqual(read(wavFile(SAMPLES).subarray(0, -1)), SAMPLES.slice(0, -1));
    assert.deepEqual(read(wavFile([], { after: 'LIST\x04\0\0\0INFO' })), []);
  });

  for (const [file, status, message] of [
    [Buffer.alloc(0), 400, /is empty/],
    [Buffer.from('speech.wav'), 415, /not a WAV file.*--data-binary @/],
    [Buffer.from('ID3\x04'), 415, /is MP3.*ffmpeg/],
    [Buffer.from('\0\0\0\x20ftypM4A '), 415, /is MP4 or M4A/],
    [wavFile([0], { encoding: 'adpcm' }), 415, /compressed \(format 17/],
    [wavFile(SAMPLES).subarray(0, 30), 400, /"fmt " chunk is missing or cut short/],
    [wavFile(SAMPLES).subarray(0, 36), 400, /no "data" chunk/],
    [wavFile(SAMPLES, { channels: 0 }), 400, /no channels/],
    [wavFile(SAMPLES, { rate: 0 }), 400, /sample rate is 0 Hz/],
    [wavFile([0, Number.NaN], { encoding: 'float32' }), 400, /sample 1 is not a number/],
    [wavFile(new Float32Array(16_001)), 413, /lasts 2 s.*at most 1 s/],
  ] as const) {
    it(`gives ${status} with ${message.source}`, () => {
      assert.throws(() => read(file), { status, message });
    });
  }
});

describe("the voice-activity example's signal processing", () => {
  const tone = (hertz: number, rate: number) =>
    Float32Array.from({ length: rate / 10 }, (_, at) =>
      Math.sin((2 * Math.PI * hertz * at) / rate),
    );
  const largestError = (actual: Float32Array, expected: Float32Array) =>
    Math.max(...actual.map((sample, at) => Math.abs(sample - expected[at])).slice(20, -20));

  for (const rate of [8000, 22_050, 44_100, 48_000]) {
    it(`keeps a tone when it resamples from ${rate} Hz`, () => {
      assert.ok(
        largestError(resample(tone(440, rate), rate, 16_000).slice(), tone(440, 16_000)) < 0.01,
      );
    });
  }

  it('removes a tone that is too high for 16 kHz', () => {
    assert.ok(
      largestError(resample(tone(15_000, 48_000), 48_000, 16_000).slice(), tone(0, 16_000)) < 0.01,
    );
  });

  it('joins speech across short pauses, and drops clicks', () => {
    const scores = [0.4, 0.9, 0.4, 0, 0.9, ...Array(8).fill(0), 0.9, ...Array(8).fill(0), 1, 1, 1];
    assert.deepEqual(findSegments(scores, 0.05, 1.24), [
      { start: 0.05, end: 0.25 },
      { start: 1.1, end: 1.24 },
    ]);
  });
});
