import { MIMEType } from 'node:util';

export interface MediaType {
  /** The type and subtype, in lower case. */
  readonly essence: string;
  readonly charset?: string | undefined;
  readonly boundary?: string | undefined;
}

/** `MIMEType` takes about 4 µs, and most requests have the same type as the one before. */
let last: { header: string; type: MediaType } = { header: '', type: { essence: '' } };

/** Reads a `Content-Type`. A malformed one is its own essence, and so matches no real type. */
export function parseMediaType(header: string): MediaType {
  if (header !== last.header) last = { header, type: parse(header) };
  return last.type;
}

function parse(header: string): MediaType {
  if (!header.includes(';')) return { essence: header.trim().toLowerCase() };
  try {
    const { essence, params } = new MIMEType(header);
    const parameter = (name: string): string | undefined => params.get(name)?.trim() || undefined;
    return { essence, charset: parameter('charset'), boundary: parameter('boundary') };
  } catch {
    return { essence: header };
  }
}
