import { type CapabilityBits, hasCapability } from '@troupe/protocol/version';
import type { Channel, ChannelEvents } from '../channel.js';
import type { Lane } from '../transport.js';
import { Outbox, type Piece, WINDOW_BYTES } from './nats-outbox.js';
import {
  isPiece,
  type Packet,
  type PacketKind,
  readCapabilities,
  UNKNOWN_COUNT,
} from './nats-packet.js';
import type { Verdict } from './nats-witness.js';

const ACK_EVERY_BYTES = WINDOW_BYTES / 4;
/** Server and client both copy a message again and again if it spans their 64 KiB reads. */
const PIECE_BYTES = 32_000;
/** A peer that is moving to another server looks dead for a moment. It gets this many tries. */
const BOUNCE_RETRIES = 5;
/** Once its witness has called a bouncing peer alive, the witness may be slow for this many. */
const VOUCHED_RETRIES = 30;
const BOUNCE_RETRY_MS = 100;

/** What a channel needs from the connection that it shares. */
export interface NatsPost {
  readonly maxPayloadBytes: number;
  /** The payload that announces this process's capabilities. */
  readonly handshake: Uint8Array;
  /** An outage has outlasted its grace. */
  readonly hasGivenUp: boolean;
  send(to: string, packet: Omit<Packet, 'from'>, payload?: Uint8Array): void;
  /** The answer, if any comes, goes to the channel's `witnessed`. */
  askWitness(peer: string, channel: string): void;
  after(delayMs: number, callback: () => void): void;
  forget(channel: string): void;
}

/** Makes an ordered channel of lossy messages: pieces are numbered, and go again from a gap on. */
export class NatsChannel implements Channel {
  unreachable = false;
  peerCapabilities: CapabilityBits = 0;
  /** A socket carries the link, so trouble with NATS is no reason to end it. */
  standingBy = false;
  #state: 'dialling' | 'open' | 'closing' | 'closed';
  /** After a bounce or a reconnect, no piece is sent until the peer shows that it is still there. */
  #paused = false;
  #probeIsUnanswered = false;
  #retriesLeft = BOUNCE_RETRIES;
  #retryIsDue = false;
  readonly #outbox = new Outbox();
  readonly #received = { pieces: 0, frames: 0, bytesSinceAck: 0 };
  #partialFrame: Uint8Array[] = [];

  constructor(
    private readonly id: string,
    /** The dialled address, until the peer that accepts gives its inbox. */
    private peer: string,
    private readonly post: NatsPost,
    private readonly events: ChannelEvents,
    side: 'dialled' | 'accepted',
  ) {
    this.#state = side === 'dialled' ? 'dialling' : 'open';
    this.#send(side === 'dialled' ? 'open' : 'accept');
  }

  get lane(): Lane | undefined {
    return this.#state === 'dialling' ? undefined : 'nats';
  }

  get backlogged(): boolean {
    return this.#paused || this.#outbox.hasUnsent;
  }

  get unsentBytes(): number {
    return this.#outbox.heldBytes;
  }

  write(parts: Uint8Array[]): void {
    if (this.#state === 'closed') return;
    this.#outbox.add(parts, Math.min(this.post.maxPayloadBytes, PIECE_BYTES));
    this.#drain();
  }

  probe(): void {
    if (this.#state === 'closed') return;
    const dialling = this.#state === 'dialling';
    this.#send(dialling ? 'open' : 'probe');
    // A dialled peer has announced nothing yet, but a replica's address is also its name.
    const mayHaveWitness = dialling || hasCapability(this.peerCapabilities, 'witness');
    const inDoubt = this.#probeIsUnanswered || this.unreachable;
    if (inDoubt && mayHaveWitness) this.post.askWitness(this.peer, this.id);
    this.#probeIsUnanswered = true;
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closing';
    this.#drain();
  }

  abort(): void {
    this.#end(this.#outbox.firstUndelivered);
  }

  pause(): void {
    this.#paused = true;
  }

  /** Carries the link again, after standing by. */
  takeOver(): void {
    this.standingBy = false;
    if (this.post.hasGivenUp) this.abort();
    else this.probe();
  }

  /** Whether the packet is this channel's. Of several listeners, the first to accept is the peer. */
  owns({ from, kind }: Packet): boolean {
    return from === this.peer || (this.#state === 'dialling' && kind === 'accept');
  }

  receive(packet: Packet, payload: Uint8Array): void {
    const { from, kind, count } = packet;
    this.events.heard();
    this.unreachable = this.#paused = this.#probeIsUnanswered = false;
    this.#retriesLeft = BOUNCE_RETRIES;
    if (kind === 'close') {
      this.#end(count === UNKNOWN_COUNT ? this.#outbox.firstUndelivered : count, 'silently');
      return;
    }
    if (kind === 'accept') this.peerCapabilities = readCapabilities(payload);
    if (this.#state === 'dialling') {
      this.peer = from;
      this.#state = 'open';
      this.events.opened();
    }
    this.#outbox.acknowledge(count);
    this.#answer(packet, payload);
    this.#drain();
  }

  /** Nobody was listening for the packet. */
  bounced({ kind, sequence }: Packet): void {
    if (isPiece(kind)) this.#outbox.bounced(sequence);
    if (kind === 'open' && this.#state !== 'dialling') return;
    if (kind === 'open' || (this.#retriesLeft <= 0 && !this.standingBy)) {
      this.abort();
      return;
    }
    this.unreachable = this.#paused = true;
    if (this.#retryIsDue || this.standingBy) return;
    this.#retryIsDue = true;
    this.post.after(BOUNCE_RETRY_MS, () => {
      this.#retryIsDue = false;
      this.#retriesLeft--;
      this.probe();
    });
  }

  /** Blocked is not dead: a peer that the server has cut off comes back when it wakes. */
  witnessed(verdict: Verdict | undefined): void {
    if (this.standingBy) return;
    if (verdict === 'gone') this.abort();
    else if (verdict === 'alive' && this.unreachable) this.#retriesLeft = VOUCHED_RETRIES;
  }

  #answer({ kind, sequence, round }: Packet, payload: Uint8Array): void {
    const expected = this.#received.pieces;
    if (kind === 'open') this.#send('accept');
    else if (kind === 'resend') this.#outbox.rewind(round);
    else if (sequence > expected) this.#send('resend', undefined, round);
    else if (kind === 'probe') this.#send('ack');
    else if (isPiece(kind) && sequence === expected) this.#receivePiece(payload, kind === 'last');
  }

  #receivePiece(payload: Uint8Array, last: boolean): void {
    const received = this.#received;
    const pieces = this.#partialFrame;
    received.pieces++;
    received.bytesSinceAck += payload.length;
    // A piece is a view of its body, so the peer holds all of a large one until the last ack.
    const endsLargeFrame = last && pieces.length > 0;
    if (endsLargeFrame || received.bytesSinceAck >= ACK_EVERY_BYTES) this.#send('ack');
    if (this.#state === 'closing') return;
    pieces.push(payload);
    if (!last) return;
    this.#partialFrame = [];
    received.frames++;
    this.events.frame(
      pieces.length === 1
        ? Buffer.from(payload.buffer, payload.byteOffset, payload.length)
        : Buffer.concat(pieces),
    );
  }

  #drain(): void {
    if (!this.#paused) this.#outbox.drain(this.#sendPiece);
    if (this.#state === 'closing' && !this.#outbox.hasUnsent) this.abort();
  }

  readonly #sendPiece = ({ bytes, last }: Piece): void => this.#send(last ? 'last' : 'more', bytes);

  #send(kind: PacketKind, payload?: Uint8Array, round: number = this.#outbox.round): void {
    const received = this.#received;
    const count = kind === 'close' ? received.frames : received.pieces;
    received.bytesSinceAck = 0;
    const { sequence } = this.#outbox;
    const bytes = kind === 'open' || kind === 'accept' ? this.post.handshake : payload;
    this.post.send(this.peer, { channel: this.id, kind, sequence, round, count }, bytes);
  }

  #end(firstUndelivered: number, manner?: 'silently'): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    if (!manner) this.#send('close');
    this.#outbox.clear();
    this.post.forget(this.id);
    this.events.closed(firstUndelivered);
  }
}
