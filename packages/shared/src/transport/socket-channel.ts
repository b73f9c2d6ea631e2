import type { Socket } from 'node:net';
import type { Channel, ChannelEvents } from './channel.js';

/** Each packet opens with its kind and a number: a frame's length, or the count of frames seen. */
const HEADER_BYTES = 5;
const Packet = { accept: 0, frame: 1, probe: 2, answer: 3, close: 4 } as const;

function header(kind: number, number = 0): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES);
  bytes[0] = kind;
  bytes.writeUInt32LE(number % 2 ** 32, 1);
  return bytes;
}

/** A channel on a stream socket, which by itself loses nothing and reports a dead peer. */
export class SocketChannel implements Channel {
  readonly backlogged = false;
  #framesWritten = 0;
  #framesReceived = 0;
  #firstUndelivered = Number.POSITIVE_INFINITY;
  #closing = false;
  /** The start of a header that a read cut short. */
  #leftover: Buffer | undefined;
  #partial: { frame: Buffer; filled: number } | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly events: ChannelEvents,
    side: 'dialled' | 'accepted',
  ) {
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    // Whatever the error, `close` follows.
    socket.on('error', () => {});
    socket.on('close', () => events.closed(this.#firstUndelivered));
    if (side === 'accepted') socket.write(header(Packet.accept));
  }

  write(parts: Uint8Array[], byteLength: number): void {
    this.#framesWritten++;
    this.socket.cork();
    this.socket.write(header(Packet.frame, byteLength));
    for (const part of parts) this.socket.write(part);
    this.socket.uncork();
  }

  probe(): void {
    this.#signal(Packet.probe);
  }

  close(): void {
    this.#closing = true;
    if (this.socket.connecting) this.abort();
    // Reading goes on until the peer closes too: a write of its that failed could cost it our last.
    else this.socket.end(header(Packet.close, this.#framesReceived));
  }

  abort(): void {
    this.#closing = true;
    this.socket.destroy();
  }

  #signal(kind: number): void {
    if (this.socket.writable && this.socket.writableLength === 0) this.socket.write(header(kind));
  }

  #read(received: Buffer): void {
    this.events.heard();
    const chunk = this.#leftover ? Buffer.concat([this.#leftover, received]) : received;
    let at = this.#partial ? this.#fillPartial(chunk, 0) : 0;
    while (!this.#closing && chunk.length - at >= HEADER_BYTES) {
      const kind = chunk[at];
      const number = chunk.readUInt32LE(at + 1);
      at += HEADER_BYTES;
      if (kind !== Packet.frame) {
        this.#control(kind, number);
      } else if (at + number <= chunk.length) {
        this.#deliver(chunk.subarray(at, at + number));
        at += number;
      } else {
        this.#partial = { frame: Buffer.allocUnsafe(number), filled: 0 };
        at = this.#fillPartial(chunk, at);
      }
    }
    this.#leftover = at < chunk.length && !this.#closing ? chunk.subarray(at) : undefined;
  }

  #fillPartial(chunk: Buffer, from: number): number {
    const partial = this.#partial as { frame: Buffer; filled: number };
    const copied = chunk.copy(partial.frame, partial.filled, from);
    partial.filled += copied;
    if (partial.filled === partial.frame.length) {
      this.#partial = undefined;
      if (!this.#closing) this.#deliver(partial.frame);
    }
    return from + copied;
  }

  #deliver(frame: Buffer): void {
    this.#framesReceived++;
    this.events.frame(frame);
  }

  #control(kind: number | undefined, number: number): void {
    if (kind === Packet.accept) this.events.opened();
    else if (kind === Packet.probe) this.#signal(Packet.answer);
    else if (kind === Packet.close) {
      // The count wraps at 32 bits, and far fewer frames than that are ever on their way.
      this.#firstUndelivered = this.#framesWritten - ((this.#framesWritten - number) >>> 0);
      this.abort();
    }
  }
}
