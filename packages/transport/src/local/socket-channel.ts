import type { OnReadOpts, Socket } from 'node:net';
import { type CapabilityBits, OWN_CAPABILITIES } from '@troupe/protocol/version';
import { collectStreamed } from '@troupe/shared/process/collect-streamed';
import type { Channel, ChannelEvents } from '../channel.js';
import { MAX_FRAME_BYTES } from '../frame.js';
import type { Lane } from '../transport.js';
import { PacedWriter } from './paced-writer.js';

/**
 * Each packet is its kind and a number: the length of the `frame` that follows, the sender's
 * capabilities (`hello`, `accept`), or the frames received (`close`). Only a frame has a payload,
 * so a packet of an unknown kind can be skipped.
 */
const HEADER_BYTES = 5;
/** Small frames are read one after another into a buffer of this size, and stay where they land. */
const SLAB_BYTES = 64 * 1024;
/** Left to V8, dead frames of this size gather to over 100 MiB. */
const HUGE_FRAME_BYTES = 8 * 2 ** 20;
const Packet = { accept: 0, frame: 1, probe: 2, answer: 3, close: 4, hello: 5 } as const;

/** A socket that has been accepted, or a function that dials one which reads as it is told. */
export type SocketSource = Socket | ((onread: OnReadOpts) => Socket);

interface PartialFrame {
  frame: Buffer;
  filled: number;
}

function header(kind: number, number = 0): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES);
  bytes[0] = kind;
  bytes.writeUInt32LE(number % 2 ** 32, 1);
  return bytes;
}

/** A channel on a stream socket, which by itself loses nothing and reports a dead peer. */
export class SocketChannel implements Channel {
  readonly backlogged = false;
  readonly unreachable = false;
  peerCapabilities: CapabilityBits = 0;
  lane: Lane | undefined;
  /** Why the socket closed, if an error closed it. */
  failure: string | undefined;
  #framesWritten = 0;
  #framesReceived = 0;
  #firstUndelivered = Number.POSITIVE_INFINITY;
  #closing = false;
  /** The start of a header that a read cut short. */
  #leftover: Buffer | undefined;
  #partial: PartialFrame | undefined;
  /** Where the next small read goes. */
  #slab: Buffer = Buffer.alloc(0);
  private readonly socket: Socket;
  readonly #writer: PacedWriter;

  constructor(
    peer: SocketSource,
    private readonly events: ChannelEvents,
  ) {
    const socket = typeof peer === 'function' ? peer(this.#readInPlace()) : peer;
    this.socket = socket;
    this.#writer = new PacedWriter(socket);
    // Whatever the error, `close` follows.
    socket.on('error', (error: Error & { reason?: string }) => {
      // OpenSSL's messages are lines of codes, with the reason somewhere inside.
      this.failure = error.reason ?? error.message;
    });
    socket.on('close', () => events.closed(this.#firstUndelivered));
    if (socket === peer) socket.on('data', (chunk) => this.#read(chunk));
    socket.write(header(socket === peer ? Packet.accept : Packet.hello, OWN_CAPABILITIES));
  }

  get unsentBytes(): number {
    return this.#writer.unsentBytes;
  }

  /** Reads large frames straight into their own buffers, which Node.js allows only when dialling. */
  #readInPlace(): OnReadOpts {
    const buffer = (): Buffer => {
      if (this.#partial) return this.#partial.frame.subarray(this.#partial.filled);
      if (this.#slab.length < SLAB_BYTES / 8) this.#slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
      return this.#slab;
    };
    const callback = (length: number): boolean => {
      if (this.#partial) {
        this.events.heard();
        this.#advancePartial(length);
      } else {
        const chunk = this.#slab.subarray(0, length);
        this.#slab = this.#slab.subarray(length);
        this.#read(chunk);
      }
      return true;
    };
    return { buffer, callback };
  }

  write(parts: Uint8Array[], byteLength: number): void {
    this.#framesWritten++;
    this.#writer.write([header(Packet.frame, byteLength), ...parts]);
  }

  probe(): void {
    this.#signal(Packet.probe);
  }

  close(): void {
    this.#closing = true;
    if (this.socket.connecting) this.abort();
    // Keep reading until the peer closes too. If one of its writes failed, it would drop its socket
    // before it had read our last frames.
    else this.#writer.end(header(Packet.close, this.#framesReceived));
  }

  abort(): void {
    this.#closing = true;
    this.socket.destroy();
  }

  #signal(kind: number): void {
    if (this.socket.writable && this.unsentBytes === 0) this.socket.write(header(kind));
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
      } else if (number > MAX_FRAME_BYTES) {
        this.abort();
      } else {
        if (number >= HUGE_FRAME_BYTES) collectStreamed(number);
        this.#partial = { frame: Buffer.allocUnsafe(number), filled: 0 };
        at = this.#fillPartial(chunk, at);
      }
    }
    this.#leftover = at < chunk.length && !this.#closing ? chunk.subarray(at) : undefined;
  }

  #fillPartial(chunk: Buffer, from: number): number {
    const { frame, filled } = this.#partial as PartialFrame;
    const copied = chunk.copy(frame, filled, from);
    this.#advancePartial(copied);
    return from + copied;
  }

  #advancePartial(bytes: number): void {
    const partial = this.#partial as PartialFrame;
    partial.filled += bytes;
    if (partial.filled < partial.frame.length) return;
    this.#partial = undefined;
    if (!this.#closing) this.#deliver(partial.frame);
  }

  #deliver(frame: Buffer): void {
    this.#framesReceived++;
    this.events.frame(frame);
  }

  #control(kind: number | undefined, number: number): void {
    if (kind === Packet.accept || kind === Packet.hello) {
      this.peerCapabilities = number;
      this.lane = 'local';
    }
    if (kind === Packet.accept) this.events.opened();
    else if (kind === Packet.probe) this.#signal(Packet.answer);
    else if (kind === Packet.close) {
      // The count wraps at 32 bits, and far fewer frames than that are ever on their way.
      this.#firstUndelivered = this.#framesWritten - ((this.#framesWritten - number) >>> 0);
      this.abort();
    }
  }
}
