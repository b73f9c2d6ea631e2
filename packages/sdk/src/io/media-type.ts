// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are signatures of binary files
import { parseMediaType } from '@troupe/shared/bytes/media-type';

export const SIGNATURE_BYTES = 12;

/**
 * How files begin, with one character for each byte. Not file-type or magic-bytes.js: both take a
 * CSV that starts with "BMI" for a bitmap, and each gives other types for some audio files.
 */
const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^\x89PNG/, 'image/png'],
  [/^\xff\xd8\xff/, 'image/jpeg'],
  [/^GIF8[79]a/, 'image/gif'],
  [/^RIFF.{4}WEBP/s, 'image/webp'],
  [/^(II\*\0|MM\0\*)/, 'image/tiff'],
  [/^RIFF.{4}WAVE/s, 'audio/wav'],
  [/^fLaC/, 'audio/flac'],
  [/^OggS/, 'audio/ogg'],
  [/^(ID3[\x02-\x04]|\xff[\xf2\xf3\xfa\xfb])/, 'audio/mpeg'],
  [/^.{4}ftypM4A/s, 'audio/mp4'],
  [/^.{4}ftyp(isom|mp4)/s, 'video/mp4'],
  [/^%PDF-/, 'application/pdf'],
];

/** Text has no signature, so there the name tells. */
const TEXT_TYPES = new Map([
  ['csv', 'text/csv'],
  ['tsv', 'text/tab-separated-values'],
  ['txt', 'text/plain'],
  ['md', 'text/markdown'],
  ['json', 'application/json'],
]);

/** Other names that browsers and operating systems give to the same formats. */
const ALIASES = new Map([
  ['audio/x-wav', 'audio/wav'],
  ['audio/wave', 'audio/wav'],
  ['audio/vnd.wave', 'audio/wav'],
  ['audio/x-flac', 'audio/flac'],
  ['audio/mp3', 'audio/mpeg'],
  ['audio/x-m4a', 'audio/mp4'],
  ['image/jpg', 'image/jpeg'],
  ['application/x-zip-compressed', 'application/zip'],
]);

function canonical(type: string): string {
  const { essence } = parseMediaType(type);
  return ALIASES.get(essence) ?? essence;
}

export function isUnspecific(type: string): boolean {
  return ['', 'application/octet-stream'].includes(canonical(type));
}

export function matchesMediaType(type: string, pattern: string): boolean {
  const wanted = canonical(pattern);
  if (wanted === '*/*') return true;
  const given = canonical(type) || 'application/octet-stream';
  return wanted.endsWith('/*') ? given.startsWith(wanted.slice(0, -1)) : given === wanted;
}

export function guessMediaType(start: Buffer, fileName: string): string | undefined {
  const bytes = start.toString('latin1');
  const extension = /\.(\w+)$/.exec(fileName.toLowerCase())?.[1] ?? '';
  return SIGNATURES.find(([signature]) => signature.test(bytes))?.[1] ?? TEXT_TYPES.get(extension);
}
