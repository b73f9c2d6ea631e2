// Busboy's `Dicer` splits the body. `Busboy` itself would drop a file's charset and silently skip
// a malformed part, and `Response.formData()` refuses the unquoted names that .NET sends.
import { isUtf8 } from 'node:buffer';
import { unescape as decodePercents } from 'node:querystring';
import { Dicer } from '@fastify/busboy';
import { parseMediaType } from '@troupe/shared/bytes/media-type';
import { decodeText } from '@troupe/shared/bytes/text';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { checkPartCount, type Part } from './form.js';
import { unreadable } from './invalid-input.js';

/** Not `MIMEType`'s syntax: browsers do not escape the backslashes in a Windows path. */
const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"((?:\\"(?!\s*(?:;|$))|[^"])*)"|([^;]*))/g;
const MAX_PART_HEADER_BYTES = 16_384;

interface RawPart {
  /** By lower-case name, with one character for each byte. Absent if they never ended. */
  headers?: Record<string, string[] | undefined>;
  chunks: Buffer[];
}

export async function parseMultipart(
  body: Uint8Array,
  boundary?: string,
): Promise<[string, Part][]> {
  if (!boundary) throw malformed('Its Content-Type names no boundary. Let the client set it');
  try {
    let parts = await split(body, boundary);
    if (parts.some(({ headers }) => !headers)) {
      parts = await split(withEmptyLines(body, boundary), boundary);
    }
    return parts.map(readPart);
  } catch (error) {
    throw error instanceof ServeError ? error : malformed(messageOf(error));
  }
}

function split(body: Uint8Array, boundary: string): Promise<RawPart[]> {
  return new Promise((resolve, reject) => {
    const parts: Promise<RawPart>[] = [];
    const options = { boundary, maxHeaderSize: MAX_PART_HEADER_BYTES };
    new Dicer(options)
      .on('part', (stream) => {
        // The whole body is parsed within `end`, so a throw here stops that and rejects.
        checkPartCount(parts.length + 1);
        const part: RawPart = { chunks: [] };
        stream.on('header', (headers) => Object.assign(part, { headers }));
        stream.on('data', (chunk: Buffer) => part.chunks.push(chunk)).on('error', reject);
        parts.push(new Promise((ended) => stream.on('end', () => ended(part))));
      })
      .on('error', () => {
        const lacking = parts.length > 0 ? 'closing boundary' : 'boundary that its type names';
        reject(malformed(`It ends without the ${lacking}`));
      })
      .on('finish', () => resolve(Promise.all(parts)))
      .end(body);
  });
}

/** RFC 2046 lets an empty part go without the empty line after its headers. Dicer needs it. */
function withEmptyLines(body: Uint8Array, boundary: string): Buffer {
  const mark = `--${boundary.replace(/\W/g, '\\$&')}`;
  const bareHeaders = new RegExp(`(?<![^\\n])${mark}\\r\\n(?:.+\\r\\n){1,8}(?=\\r\\n${mark})`, 'g');
  return Buffer.from(Buffer.from(body).toString('latin1').replace(bareHeaders, '$&\r\n'), 'latin1');
}

function readPart({ headers, chunks }: RawPart): [string, Part] {
  if (!headers) throw malformed('A part has no empty line after its headers');
  const header = (name: string): string =>
    Buffer.from(headers[name]?.[0] ?? '', 'latin1')
      .toString()
      .trim();
  const disposition = parametersOf(header('content-disposition'));
  const name = disposition.get('name');
  if (name === undefined) throw malformed('A part has no name in its Content-Disposition');
  const type = header('content-type');
  const sent = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  const isBase64 = /^base64$/i.test(header('content-transfer-encoding'));
  const content = isBase64 ? Buffer.from(sent.toString('latin1'), 'base64') : sent;
  const fileName = fileNameOf(disposition);
  const { charset } = parseMediaType(type);
  const isText = /^(text\/|$)|json/i.test(type) && (charset !== undefined || isUtf8(content));
  if (fileName !== undefined || !isText) {
    return [name, new File([content], fileName ?? 'file', { type })];
  }
  try {
    return [name, decodeText(content, charset)];
  } catch (error) {
    throw malformed(`Part "${name}": ${messageOf(error)}`);
  }
}

/** Without its folders, so that a handler that saves the file by name stays in its own. */
function fileNameOf(disposition: Map<string, string>): string | undefined {
  const encoded = /^utf-8'[^']*'(.*)/i.exec(disposition.get('filename*') ?? '')?.[1];
  const path = encoded === undefined ? disposition.get('filename') : decodePercents(encoded);
  return path?.split(/[/\\]/).at(-1);
}

function parametersOf(header: string): Map<string, string> {
  const parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare = ''] of header.matchAll(PARAMETER)) {
    parameters.set(name.toLowerCase(), quoted?.replace(/\\"|%22/g, '"') ?? bare.trim());
  }
  return parameters;
}

function malformed(cause: string): ServeError {
  return unreadable('multipart', cause);
}
