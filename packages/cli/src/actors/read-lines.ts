import { decodeUtf8 } from '@troupe/shared/bytes/text';
import { OperatorError } from '@troupe/shared/errors/operator-error';

/** The largest record fits, in base64. */
export const MAX_LINE_BYTES = 16 * 1024 * 1024;

export interface Line {
  number: number;
  text: string;
}

export function badLine(number: number, problem: string): OperatorError {
  return new OperatorError(`Line ${number}: ${problem}`);
}

/**
 * The lines of NDJSON that are not blank, in UTF-8 or UTF-16 and with any line ends. `readline`
 * would hold a line of any length, and replace the bytes that it cannot read.
 */
export async function* readLines(input: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let number = 1;
  // As Latin-1, in which a character is a byte, until the whole line can be decoded.
  let line = '';
  let afterReturn = false;

  function* endLine(): Generator<Line> {
    // Trimming drops a byte-order mark too, wherever the joining of files has left one.
    const text = decodeUtf8(Buffer.from(line, 'latin1'))?.trim();
    if (text === undefined) throw badLine(number, 'It is not valid text. Save the file as UTF-8.');
    if (text !== '') yield { number, text };
    line = '';
    number++;
  }

  for await (const chunk of asUtf8(input)) {
    if (chunk.length === 0) continue;
    const text = chunk.toString('latin1', afterReturn && chunk[0] === 0x0a ? 1 : 0);
    afterReturn = chunk.at(-1) === 0x0d;
    for (const [index, piece] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) yield* endLine();
      line += piece;
      if (line.length > MAX_LINE_BYTES)
        throw badLine(number, `It is over ${MAX_LINE_BYTES} bytes.`);
    }
  }
  yield* endLine();
}

/** Windows PowerShell saves what a command prints as UTF-16. */
async function* asUtf8(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let head = Buffer.alloc(0);
  let convert: ((chunk?: Buffer) => Buffer) | undefined;
  for await (const chunk of input) {
    if (convert) yield convert(chunk);
    else {
      head = Buffer.concat([head, chunk]);
      if (head.length < 2) continue;
      convert = converterFor(head.readUint16BE());
      yield convert(head);
    }
  }
  yield convert ? convert() : head;
}

/** JSON begins with an ASCII character, so UTF-16 shows in two bytes, marked or not. */
function converterFor(start: number): (chunk?: Buffer) => Buffer {
  const isBigEndian = start === 0xfeff || start >> 8 === 0;
  const isLittleEndian = start === 0xfffe || (start & 0xff) === 0;
  if (!isBigEndian && !isLittleEndian) return (chunk = Buffer.alloc(0)) => chunk;
  const decoder = new TextDecoder(isBigEndian ? 'utf-16be' : 'utf-16le', { fatal: true });
  return (chunk) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new OperatorError('The input is not valid UTF-16. Save the file as UTF-8.');
    }
  };
}
