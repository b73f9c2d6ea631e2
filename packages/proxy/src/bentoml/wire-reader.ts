import type { ServeError } from '@troupe/shared/errors/serve-error';
import { decodeText, invalidInput } from '../rpc/input-checks.js';

export const VARINT = 0;
export const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;

const MAX_VARINT_BYTES = 10;

function malformed(cause: string): ServeError {
  return invalidInput(`The request is not a valid protobuf message: ${cause}.`);
}

/**
 * A cursor over one protobuf message. A general library would make an object of every element
 * before we could count them; this lets tensors go straight into typed arrays.
 */
export class WireReader {
  /** The current field's number and wire type. */
  field = 0;
  wireType = VARINT;
  /** The upper 32 bits of the last varint. */
  high = 0;

  constructor(
    private readonly buffer: Buffer,
    private at = 0,
    private readonly end = buffer.length,
  ) {}

  get remaining(): number {
    return this.end - this.at;
  }

  /** A second cursor at the same place. */
  fork(): WireReader {
    return new WireReader(this.buffer, this.at, this.end);
  }

  /** Moves to the next field, whose value must then be read or skipped. */
  next(): boolean {
    if (this.remaining === 0) return false;
    const tag = this.varint();
    this.field = tag >>> 3;
    this.wireType = tag & 7;
    if (this.field === 0 || this.high !== 0) throw malformed('a field has no valid number');
    return true;
  }

  /** The lower 32 bits, unsigned. */
  varint(): number {
    let low = 0;
    this.high = 0;
    for (let index = 0; index < MAX_VARINT_BYTES; index++) {
      const byte = this.buffer[this.#advance(1)] as number;
      const bits = byte & 0x7f;
      if (index <= 4) low |= bits << (7 * index);
      if (index === 4) this.high = bits >>> 4;
      if (index > 4) this.high |= bits << (7 * index - 32);
      if (byte < 0x80) return low >>> 0;
    }
    throw malformed('an integer is over ten bytes long');
  }

  int32(): number {
    this.#expect(VARINT);
    return this.varint() | 0;
  }

  double(): number {
    this.#expect(FIXED64);
    return this.buffer.readDoubleLE(this.#advance(8));
  }

  string(): string {
    const start = this.#delimited();
    return decodeText(this.buffer, start, this.at, 'A string field');
  }

  bytes(): Buffer {
    const start = this.#delimited();
    return this.buffer.subarray(start, this.at);
  }

  message(): WireReader {
    const start = this.#delimited();
    return new WireReader(this.buffer, start, this.at);
  }

  /** The current field's elements, whether it is a packed run or a single one. */
  elements(wireType: number): WireReader {
    if (this.wireType === DELIMITED) return this.message();
    this.#expect(wireType);
    const start = this.at;
    this.skip();
    return new WireReader(this.buffer, start, this.at);
  }

  rest(): Buffer {
    return this.buffer.subarray(this.#advance(this.remaining), this.end);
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
    const length = this.varint();
    return this.#advance(this.high === 0 ? length : Number.POSITIVE_INFINITY);
  }

  /** Returns where the bytes began. */
  #advance(count: number): number {
    if (count > this.remaining) throw malformed('it ends in the middle of a field');
    this.at += count;
    return this.at - count;
  }
}
