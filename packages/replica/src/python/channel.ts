// Frames on the socket to the worker. A frame is two little-endian 32-bit lengths, a JSON header,
// and a body of raw bytes that the header's tags point into.
import type { Duplex } from 'node:stream';

const LENGTHS_BYTES = 8;
/** Under the longest string that V8 can hold, so that any header can be parsed. */
export const MAX_FRAME_BYTES = 500 * 2 ** 20;

export interface Body {
  length: number;
  parts: { start: number; source: Uint8Array | Blob }[];
}

const NO_BODY: Body = { length: 0, parts: [] };

export class Channel<Incoming> {
  #chunks: Buffer[] = [];
  #buffered = 0;
  #wanted = LENGTHS_BYTES;
  /** Set while a `Blob` is being read, since later frames must not overtake its own. */
  #held: Promise<void> | undefined;

  constructor(
    private readonly socket: Duplex,
    private readonly onFrame: (header: Incoming, body: Buffer) => void,
  ) {
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
  }

  /** Copies arrays at once, so the caller may reuse them. `onError` hears of an unreadable `Blob`. */
  send(header: object, body: Body = NO_BODY, onError?: (error: unknown) => void): void {
    const json = JSON.stringify(header);
    const bodyAt = LENGTHS_BYTES + Buffer.byteLength(json);
    if (bodyAt + body.length > MAX_FRAME_BYTES) {
      throw new RangeError(`Cannot send over ${MAX_FRAME_BYTES >> 20} MiB to Python in one call.`);
    }
    const frame = Buffer.allocUnsafe(bodyAt + body.length);
    frame.writeUInt32LE(bodyAt - LENGTHS_BYTES, 0);
    frame.writeUInt32LE(body.length, 4);
    frame.write(json, LENGTHS_BYTES);
    const reads: Promise<void>[] = [];
    for (const { start, source } of body.parts) {
      const copy = (bytes: Uint8Array): void => frame.set(bytes, bodyAt + start);
      if (source instanceof Uint8Array) copy(source);
      else reads.push(source.arrayBuffer().then((bytes) => copy(new Uint8Array(bytes))));
    }
    if (reads.length === 0 && !this.#held) this.#write(frame);
    else this.#writeAfter(reads, frame, onError);
  }

  #writeAfter(reads: Promise<void>[], frame: Buffer, onError?: (error: unknown) => void): void {
    const before = this.#held;
    const held = Promise.all([before, ...reads])
      .then(() => this.#write(frame), onError)
      .then(() => before)
      .then(() => {
        if (this.#held === held) this.#held = undefined;
      });
    this.#held = held;
  }

  /** Calls that start together share one write. */
  #write(frame: Buffer): void {
    const { socket } = this;
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    socket.write(frame);
  }

  #read(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#wanted) return;
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (this.#wanted = LENGTHS_BYTES; rest.length >= LENGTHS_BYTES; ) {
      const bodyAt = LENGTHS_BYTES + rest.readUInt32LE(0);
      const end = bodyAt + rest.readUInt32LE(4);
      if (rest.length < end) {
        this.#wanted = end;
        break;
      }
      const header = JSON.parse(rest.toString('latin1', LENGTHS_BYTES, bodyAt));
      this.onFrame(header, rest.subarray(bodyAt, end));
      rest = rest.subarray(end);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#buffered = rest.length;
  }
}
