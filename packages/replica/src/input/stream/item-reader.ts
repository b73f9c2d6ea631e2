import { type InputForm, STREAM_CODES } from '@troupe/protocol/call/input-stream';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { decodeJsonText } from '@troupe/protocol/codec/parse-json';
import type { IoShape } from '@troupe/protocol/control/manifest';
import type { StreamMark } from '@troupe/sdk/marks';
import type { SchemaResult } from '@troupe/sdk/schema';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { ownBytes } from '../decode-body.js';
import { inputShape } from '../input-shape.js';
import { clip, detailsOf, summarize } from '../invalid-input.js';
import { readJson } from '../read-json.js';
import type { Piece } from './inbox.js';
import type { Line } from './lines.js';

/** Keeps a byte-order mark, since a message that begins with one was sent so. */
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** Turns what arrives into the items of one `io.stream()`, within its limits and by its schema. */
export class ItemReader {
  readonly #shape: IoShape | undefined;
  #count = 0;
  #bytes = 0;

  constructor(
    private readonly stream: StreamMark,
    private readonly form: InputForm | 'whole',
    private readonly method: string,
  ) {
    this.#shape = inputShape(stream.item);
  }

  readMessage({ bytes, isText }: Piece): unknown {
    const number = this.#admit(bytes.length);
    if (!this.stream.item) return isText ? utf8.decode(bytes) : ownBytes(bytes);
    const isFile = !isText && this.#shape?.kind === 'file';
    return this.#validate(isFile ? bytes : this.#parse(bytes, number), number);
  }

  readLine({ bytes, number }: Line): unknown {
    return this.#validate(this.#parse(bytes, number), number);
  }

  readValue({ bytes }: Piece): unknown {
    const value = decodeValue(bytes);
    const number = this.#admit(isRaw(value) ? Buffer.byteLength(value) : bytes.length);
    if (this.stream.item) return this.#validate(value, number);
    if (isRaw(value)) return value;
    throw this.#refuse(400, number, 'is neither bytes nor a string. Give io.stream() a schema.');
  }

  /** For the one item of a call that is no stream, which its schema has passed already. */
  checkOnly(value: unknown, encodedBytes: number): unknown {
    this.#admit(isRaw(value) ? Buffer.byteLength(value) : encodedBytes);
    if (this.stream.item || isRaw(value)) return value;
    throw this.#error(400, `${this.method} takes bytes or text.`);
  }

  /** Counts bytes towards `maxBytes`. */
  count(bytes: number): void {
    const { maxBytes = Number.POSITIVE_INFINITY } = this.stream;
    this.#bytes += bytes;
    if (this.#bytes <= maxBytes) return;
    throw this.#error(413, `The stream is over the limit of ${maxBytes} bytes (maxBytes).`);
  }

  tooLarge(number: number): Error {
    const { maxItemBytes } = this.stream;
    return this.#refuse(413, number, `is over the limit of ${maxItemBytes} bytes (maxItemBytes).`);
  }

  #admit(bytes: number): number {
    this.#count++;
    if (bytes > this.stream.maxItemBytes) throw this.tooLarge(this.#count);
    this.count(bytes);
    return this.#count;
  }

  #parse(bytes: Uint8Array, number: number): unknown {
    let text: string | undefined;
    try {
      text = decodeJsonText(bytes);
      return readJson(text, this.#shape);
    } catch (error) {
      if (text === undefined) throw this.#refuse(400, number, 'is not UTF-8. Save it as UTF-8.');
      const advice = this.form === 'body' ? adviceFor(text) : '';
      throw this.#refuse(400, number, `is not valid JSON. ${clip(messageOf(error))}.${advice}`);
    }
  }

  #validate(value: unknown, number: number): unknown {
    const result = this.stream.item?.['~standard'].validate(value) ?? { value };
    if (!(result instanceof Promise)) return this.#accept(result, number);
    return result.then((settled) => this.#accept(settled, number));
  }

  #accept(result: SchemaResult<unknown>, number: number): unknown {
    if (!result.issues) return result.value;
    const problem = `is invalid. ${summarize(result.issues)}`;
    throw this.#refuse(400, number, problem, detailsOf(result.issues));
  }

  #refuse(status: 400 | 413, number: number, problem: string, details?: unknown): Error {
    const noun = this.form === 'body' ? 'Line' : this.form === 'socket' ? 'Message' : 'Item';
    return this.#error(status, `${noun} ${number} ${problem}`, details);
  }

  #error(status: 400 | 413, message: string, details?: unknown): Error {
    if (this.form === 'body' || this.form === 'whole') {
      return new ServeError(status, message, { details });
    }
    // The client did nothing wrong, so this must not reach it as a 400.
    if (this.form !== 'socket') {
      return new Error(`A handle passed invalid input to ${this.method}. ${message}`);
    }
    const code = status === 400 ? STREAM_CODES.invalidItem : STREAM_CODES.largeItem;
    return new ServeError(status, message, { code, details });
  }
}

function isRaw(value: unknown): value is string | Uint8Array {
  return typeof value === 'string' || value instanceof Uint8Array;
}

function adviceFor(line: string): string {
  if (line.includes('}{')) {
    return ' Send one value on each line. curl -d drops line ends, so use --data-binary or -T.';
  }
  return ' Send NDJSON: one whole value on each line, with no list around them.';
}
