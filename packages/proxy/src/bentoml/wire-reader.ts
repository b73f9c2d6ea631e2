import type { ServeError } from '@troupe/shared/errors/serve-error';
import protobuf from 'protobufjs/minimal.js';
import { invalidInput, readUtf8 } from '../rpc/input-checks.js';

export const VARINT = 0;
export const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;

const CUT_SHORT = 'it ends in the middle of a field';

function malformed(cause: string): ServeError {
  return invalidInput(`The request is not a valid protobuf message: ${cause}.`);
}

/**
 * A cursor over the fields of one message, on protobufjs's `Reader`. Decoding the whole message
 * would make an object of every element before they could be counted against the allowance.
 */
export class WireReader {
  /** The current field's number and wire type. */
  field = 0;
  wireType = VARINT;
  readonly #reader: protobuf.Reader;

  constructor(
    private readonly buffer: Buffer,
    start = 0,
    end = buffer.length,
  ) {
    this.#reader = new protobuf.Reader(buffer);
    this.#reader.pos = start;
    this.#reader.len = end;
  }

  get remaining(): number {
    return this.#reader.len - this.#reader.pos;
  }

  /** A second cursor at the same place. */
  fork(): WireReader {
    return new WireReader(this.buffer, this.#reader.pos, this.#reader.len);
  }

  /** Moves to the next field, whose value must then be read or skipped. */
  next(): boolean {
    if (this.remaining === 0) return false;
    const { low, high } = this.varint();
    this.field = low >>> 3;
    this.wireType = low & 7;
    if (this.field === 0 || high !== 0) throw malformed('a field has no valid number');
    return true;
  }

  /** The two signed halves of an integer. All are read as 64 bits, so that none is cut to fit. */
  varint(): protobuf.Long {
    let value: protobuf.Long;
    try {
      value = this.#reader.uint64();
    } catch (error) {
      throw malformed(
        error instanceof RangeError ? CUT_SHORT : 'an integer is over ten bytes long',
      );
    }
    // Within four bytes of the end, `Reader` does not notice an integer that is cut short.
    const goesOn = (this.buffer[this.#reader.pos - 1] as number) >= 0x80;
    if (goesOn || this.remaining < 0) throw malformed(CUT_SHORT);
    return value;
  }

  int32(): number {
    this.#expect(VARINT);
    return this.varint().low;
  }

  double(): number {
    this.#expect(FIXED64);
    return this.buffer.readDoubleLE(this.#advance(8));
  }

  /** `Reader`'s own would replace what is not UTF-8, and shorten a string that is cut short. */
  string(): string {
    const start = this.#delimited();
    return readUtf8(this.buffer, start, this.#reader.pos, 'A string field');
  }

  message(): WireReader {
    const start = this.#delimited();
    return new WireReader(this.buffer, start, this.#reader.pos);
  }

  /** The current field's elements, whether it is a packed run or a single one. */
  elements(wireType: number): WireReader {
    if (this.wireType === DELIMITED) return this.message();
    this.#expect(wireType);
    const start = this.#reader.pos;
    this.skip();
    return new WireReader(this.buffer, start, this.#reader.pos);
  }

  rest(): Buffer {
    return this.buffer.subarray(this.#advance(this.remaining), this.#reader.len);
  }

  skip(): void {
    if (this.wireType === VARINT) this.varint();
    else if (this.wireType === FIXED64) this.#advance(8);
    else if (this.wireType === FIXED32) this.#advance(4);
    else this.#delimited();
  }

  #expect(wireType: number): void {
    if (this.wireType !== wireType) throw malformed(`field ${this.field} has the wrong wire type`);
  }

  #delimited(): number {
    this.#expect(DELIMITED);
    const { low, high } = this.varint();
    return this.#advance(high === 0 ? low >>> 0 : Number.POSITIVE_INFINITY);
  }

  /** Returns where the bytes began. */
  #advance(count: number): number {
    if (count > this.remaining) throw malformed(CUT_SHORT);
    return this.#reader.skip(count).pos - count;
  }
}
