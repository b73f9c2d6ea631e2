import { DELIMITED, FIXED64, VARINT } from './wire-reader.js';

const INITIAL_BYTES = 256;

/** Builds one protobuf message, field by field. */
export class WireWriter {
  #buffer = Buffer.allocUnsafe(INITIAL_BYTES);
  #at = 0;

  finish(): Buffer {
    return this.#buffer.subarray(0, this.#at);
  }

  /** A bare varint, from the two halves of a 64-bit integer. */
  varint(lowHalf: number, highHalf = 0): void {
    this.#reserve(10);
    let low = lowHalf >>> 0;
    let high = highHalf >>> 0;
    while (high > 0 || low > 0x7f) {
      this.#buffer[this.#at++] = (low & 0x7f) | 0x80;
      low = ((low >>> 7) | (high << 25)) >>> 0;
      high >>>= 7;
    }
    this.#buffer[this.#at++] = low;
  }

  uint32(field: number, value: number): void {
    this.#tag(field, VARINT);
    this.varint(value);
  }

  double(field: number, value: number): void {
    this.#tag(field, FIXED64);
    this.#reserve(8);
    this.#at = this.#buffer.writeDoubleLE(value, this.#at);
  }

  string(field: number, text: string): void {
    this.#open(field, Buffer.byteLength(text));
    this.#at += this.#buffer.write(text, this.#at);
  }

  bytes(field: number, bytes: Uint8Array): void {
    this.#open(field, bytes.length);
    this.#buffer.set(bytes, this.#at);
    this.#at += bytes.length;
  }

  /** A nested message or a packed run, made of whatever `write` adds. */
  nested(field: number, write: () => void): void {
    this.#open(field, 0);
    const start = this.#at;
    write();
    // The length is known only now. One byte was kept for it, which is enough up to 127.
    const length = this.#at - start;
    const extraBytes = Math.floor((31 - Math.clz32(length | 1)) / 7);
    this.#reserve(extraBytes + 10);
    if (extraBytes > 0) this.#buffer.copyWithin(start + extraBytes, start, this.#at);
    this.#at = start - 1;
    this.varint(length);
    this.#at += length;
  }

  #open(field: number, length: number): void {
    this.#tag(field, DELIMITED);
    this.varint(length);
    this.#reserve(length);
  }

  #tag(field: number, wireType: number): void {
    this.varint((field << 3) | wireType);
  }

  #reserve(count: number): void {
    const needed = this.#at + count;
    if (needed <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(needed + INITIAL_BYTES, this.#buffer.length * 2));
    this.#buffer.copy(larger, 0, 0, this.#at);
    this.#buffer = larger;
  }
}
