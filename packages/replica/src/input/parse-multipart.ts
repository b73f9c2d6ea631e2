// `Response.formData()` refuses what real clients send: .NET does not quote names, and others order
// or space their parameters differently. It also turns a binary part with no file name into text.
import { isUtf8 } from 'node:buffer';
import { charsetOf, decodeText } from '@troupe/shared/bytes/text';
import { Form, type Part } from './form.js';
import { unreadable } from './invalid-input.js';

const MAX_PART_HEADER_BYTES = 16_384;
const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"((?:\\"(?!\s*(?:;|$))|[^"])*)"|([^;]*))/g;

export function parseMultipart(body: Uint8Array, contentType: string): Form {
  const boundary = parametersOf(contentType).get('boundary');
  if (!boundary) throw malformed('Its Content-Type names no boundary. Let the client set it');
  return new Form(partsOf(Buffer.from(body.buffer, body.byteOffset, body.length), boundary));
}

function* partsOf(bytes: Buffer, boundary: string): Generator<[string, Part]> {
  const first = bytes.indexOf(`--${boundary}`);
  if (first === -1) throw malformed('It does not hold the boundary that its Content-Type names');
  const delimiter = Buffer.from(`\r\n--${boundary}`);
  let at = first + delimiter.length - 2;
  while (bytes.toString('latin1', at, at + 2) !== '--') {
    const end = bytes.indexOf(delimiter, at);
    if (end === -1) throw malformed('It ends before its closing boundary');
    const head = bytes.subarray(at, Math.min(end + 2, at + MAX_PART_HEADER_BYTES));
    const headLength = head.indexOf('\r\n\r\n');
    if (headLength === -1) throw malformed('A part has no empty line after its headers');
    yield readPart(head.toString('utf8', 0, headLength), bytes.subarray(at + headLength + 4, end));
    at = end + delimiter.length;
  }
}

function readPart(head: string, sent: Buffer): [string, Part] {
  const header = (name: string): string =>
    new RegExp(`^${name}:(.*)`, 'im').exec(head)?.[1]?.trim() ?? '';
  const disposition = parametersOf(header('content-disposition'));
  const name = disposition.get('name');
  if (name === undefined) throw malformed('A part has no name in its Content-Disposition');
  const type = header('content-type');
  const isBase64 = /^base64$/i.test(header('content-transfer-encoding'));
  const content = isBase64 ? Buffer.from(sent.toString('latin1'), 'base64') : sent;
  const fileName = fileNameOf(disposition);
  const charset = charsetOf(type);
  const isText = /^(text\/|$)|json/i.test(type) && (charset !== undefined || isUtf8(content));
  if (fileName !== undefined || !isText) {
    return [name, new File([content], fileName ?? 'file', { type })];
  }
  try {
    return [name, decodeText(content, charset)];
  } catch (error) {
    throw malformed(`Part "${name}": ${(error as Error).message}`);
  }
}

/** Without its folders, so that a handler that saves the file by name stays in its own. */
function fileNameOf(disposition: Map<string, string>): string | undefined {
  const { unescape: decodePercents } = process.getBuiltinModule('node:querystring');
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

function malformed(cause: string): Error {
  return unreadable('multipart', cause);
}
