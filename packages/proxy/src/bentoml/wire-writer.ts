import protobuf from 'protobufjs/minimal.js';
import { DELIMITED, FIXED64, VARINT } from './wire-reader.js';

/** A `Writer` holds an object for each value that it is given, so it is emptied at this size. */
const PIECE_BYTES = 16 * 1024;

/** Builds one protobuf message, field by field, in memory near the message's own size. */
export class WireWriter {
  #writer = protobuf.Writer.create();
  #pieces: Uint8Array[] = [];

  finish(): Buffer {
    const last = this.#writer.finish() as Buffer;
    return this.#pieces.length === 0 ? last : Buffer.concat([...this.#pieces, last]);
  }

  /** An element of a packed run, from the two halves of a 64-bit integer. */
  varint(low: number, high: number): void {
    if (high === 0) this.#next().uint32(low);
    else this.#next().uint64({ low, high, unsigned: true });
  }

  uint32(field: number, value: number): void {
    this.#tag(field, VARINT).uint32(value);
  }

  double(field: number, value: number): void {
    this.#tag(field, FIXED64).double(value);
  }

  string(field: number, text: string): void {
    // protobufjs would write half of a surrogate pair as bytes that are not UTF-8.
    this.#tag(field, DELIMITED).string(text.toWellFormed());
  }

  bytes(field: number, bytes: Uint8Array): void {
    this.#tag(field, DELIMITED).bytes(bytes);
  }

  /** A nested message or a packed run, made of whatever `write` adds. */
  nested(field: number, write: () => void): void {
    const writer = this.#writer;
    const pieces = this.#pieces;
    this.#writer = protobuf.Writer.create();
    this.#pieces = [];
    write();
    const inner = this.finish();
    this.#writer = writer;
    this.#pieces = pieces;
    this.bytes(field, inner);
  }

  #tag(field: number, wireType: number): protobuf.Writer {
    return this.#next().uint32((field << 3) | wireType);
  }

  #next(): protobuf.Writer {
    if (this.#writer.len >= PIECE_BYTES) {
      this.#pieces.push(this.#writer.finish());
      this.#writer.reset();
    }
    return this.#writer;
  }
}
