import type { Channel, ChannelEvents } from './channel.js';
import { type Packet, type PacketKind, UNKNOWN_COUNT } from './nats-packet.js';

/**
 * The server cuts off a reader that lets too much pile up, and a replica reads nothing while its
 * model runs. So no more than this is ever on its way to one peer.
 */
const WINDOW_BYTES = 4 * 1024 * 1024;
const ACK_EVERY_BYTES = WINDOW_BYTES / 4;
/** Server and client both copy a message again and again if it spans their 64 KiB reads. */
const PIECE_BYTES = 32_000;

/** What a channel needs from the connection that it shares. */
export interface NatsPost {
  readonly maxPayloadBytes: number;
  send(to: string, packet: Omit<Packet, 'from'>, payload?: Uint8Array): void;
  forget(channel: string): void;
}

/** Makes an ordered channel of lossy messages: pieces are numbered, and a gap closes it. */
export class NatsChannel implements Channel {
  #state: 'dialling' | 'open' | 'closing' | 'closed';
  /** After a reconnect, nothing is sent until the peer shows that it still has the channel. */
  #paused = false;
  readonly #backlog: { bytes: Uint8Array; last: boolean }[] = [];
  readonly #sent = { pieces: 0, frames: 0, bytes: 0, bytesAcked: 0 };
  readonly #received = { pieces: 0, frames: 0, bytes: 0, bytesAcked: 0 };
  #pieces: Uint8Array[] = [];

  constructor(
    private readonly id: string,
    /** The dialled address, until the peer that accepts gives its inbox. */
    private peer: string,
    private readonly post: NatsPost,
    private readonly events: ChannelEvents,
    side: 'dialled' | 'accepted',
  ) {
    this.#state = side === 'dialled' ? 'dialling' : 'open';
    this.#signal(side === 'dialled' ? 'open' : 'accept', 0);
  }

  get backlogged(): boolean {
    return this.#backlog.length > 0;
  }

  write(parts: Uint8Array[]): void {
    const pieceBytes = Math.min(this.post.maxPayloadBytes, PIECE_BYTES);
    for (const [index, part] of parts.entries()) {
      for (let at = 0; at < part.length; at += pieceBytes) {
        const last = index === parts.length - 1 && at + pieceBytes >= part.length;
        const bytes = part.length <= pieceBytes ? part : part.subarray(at, at + pieceBytes);
        this.#backlog.push({ bytes, last });
      }
    }
    this.#drain();
  }

  probe(): void {
    this.#signal(this.#state === 'dialling' ? 'open' : 'probe', this.#received.bytes);
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closing';
    this.#drain();
  }

  abort(): void {
    this.#end(this.#sent.frames);
  }

  pause(): void {
    this.#paused = true;
  }

  /** Whether the packet is this channel's. Of several listeners, the first to accept is the peer. */
  owns({ from, kind }: Packet): boolean {
    return from === this.peer || (this.#state === 'dialling' && kind === 'accept');
  }

  receive({ from, kind, sequence, count }: Packet, payload: Uint8Array): void {
    this.events.heard();
    if (kind === 'close') {
      this.#end(count === UNKNOWN_COUNT ? this.#sent.frames : count, 'silently');
    } else if (kind === 'open') {
      this.#signal('accept', 0);
    } else if (sequence !== this.#received.pieces) {
      this.abort();
    } else if (kind === 'more' || kind === 'last') {
      this.#receivePiece(payload, kind === 'last');
    } else {
      this.#paused = false;
      if (kind === 'probe') this.#acknowledge();
      this.#sent.bytesAcked = Math.max(this.#sent.bytesAcked, count);
      if (this.#state === 'dialling') {
        this.peer = from;
        this.#state = 'open';
        this.events.opened();
      }
      this.#drain();
    }
  }

  /** Nobody was listening. Pieces that followed a bounced one are a gap, so none is ever used. */
  bounced({ kind, count }: Packet): void {
    if (kind === 'open' && this.#state !== 'dialling') return;
    this.#end(kind === 'more' || kind === 'last' ? count : this.#sent.frames, 'silently');
  }

  #receivePiece(payload: Uint8Array, last: boolean): void {
    const received = this.#received;
    received.pieces++;
    received.bytes += payload.length;
    if (received.bytes - received.bytesAcked >= ACK_EVERY_BYTES) this.#acknowledge();
    if (this.#state === 'closing') return;
    this.#pieces.push(payload);
    if (!last) return;
    const frame =
      this.#pieces.length === 1
        ? Buffer.from(payload.buffer, payload.byteOffset, payload.length)
        : Buffer.concat(this.#pieces);
    this.#pieces = [];
    received.frames++;
    this.events.frame(frame);
  }

  #acknowledge(): void {
    this.#received.bytesAcked = this.#received.bytes;
    this.#signal('ack', this.#received.bytes);
  }

  #drain(): void {
    const sent = this.#sent;
    while (!this.#paused && sent.bytes - sent.bytesAcked < WINDOW_BYTES) {
      const piece = this.#backlog.shift();
      if (!piece) break;
      this.#signal(piece.last ? 'last' : 'more', sent.frames, piece.bytes);
      sent.pieces++;
      sent.bytes += piece.bytes.length;
      if (piece.last) sent.frames++;
    }
    if (this.#state === 'closing' && !this.backlogged) this.abort();
  }

  #signal(kind: PacketKind, count: number, payload?: Uint8Array): void {
    const packet = { channel: this.id, kind, sequence: this.#sent.pieces, count };
    this.post.send(this.peer, packet, payload);
  }

  #end(firstUndelivered: number, manner?: 'silently'): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    if (!manner) this.#signal('close', this.#received.frames);
    this.#backlog.length = 0;
    this.post.forget(this.id);
    this.events.closed(firstUndelivered);
  }
}
