import { damaged, unsupported, WavError } from './wav-error.js';

export interface WavChunks {
  format: DataView;
  data: DataView;
  littleEndian: boolean;
}

/** How other audio files begin. They often arrive with a name that ends in .wav. */
const OTHER_FORMATS: [name: string, start: RegExp][] = [
  ['MP3', /^(ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/],
  ['FLAC', /^fLaC/],
  ['Ogg', /^OggS/],
  ['MP4 or M4A', /^.{4}ftyp/s],
  ['AIFF', /^FORM.{4}AIF/s],
  ['WebM', /^.E\xdf\xa3/s],
];

/** Finds the two chunks that matter among whatever tags, markers and padding an editor added. */
export function findChunks(file: Buffer): WavChunks {
  const littleEndian = isLittleEndianWav(file);
  const sizeAt = (at: number): number =>
    littleEndian ? file.readUInt32LE(at) : file.readUInt32BE(at);
  let format: DataView | undefined;
  let data: DataView | undefined;
  for (let at = 12; at + 8 <= file.length && !(format && data); ) {
    const id = file.toString('latin1', at, at + 4);
    const start = at + 8;
    let size = sizeAt(at + 4);
    // A recorder that streams, or that crashed, leaves a size of nothing or of far too much.
    if (id === 'data' && size === 0 && sizeAt(4) + 8 <= start) size = file.length;
    size = Math.min(size, file.length - start);
    if (id === 'fmt ') format = new DataView(file.buffer, file.byteOffset + start, size);
    if (id === 'data') data = new DataView(file.buffer, file.byteOffset + start, size);
    at = start + size;
    // A zero should follow a chunk of odd size, but some writers leave it out.
    if (size % 2 === 1 && file[at] === 0) at++;
  }
  if (!format || format.byteLength < 16) throw damaged('its "fmt " chunk is missing or cut short');
  if (!data) throw damaged('it has no "data" chunk');
  return { format, data, littleEndian };
}

function isLittleEndianWav(file: Buffer): boolean {
  if (file.length === 0) throw new WavError(400, 'The file is empty. Send a WAV file.');
  const start = file.toString('latin1', 0, 12);
  if (/^(RIFF|RIFX|RF64|BW64).{4}WAVE/s.test(start)) return !start.startsWith('RIFX');
  const other = OTHER_FORMATS.find(([, pattern]) => pattern.test(start));
  if (other) throw unsupported(`The file is ${other[0]}, not WAV`);
  throw new WavError(415, 'This is not a WAV file. With curl, use --data-binary @speech.wav.');
}
