import { type Capability, hasCapability } from '@troupe/protocol/version';
import { toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { tuneHeapForBody } from '@troupe/shared/process/tune-heap';
import type { Channel, ChannelEvents, MakeChannel } from './channel.js';
import { MAX_FRAME_BYTES, packFrame, unpackFrame } from './frame.js';
import type { Link, LinkHandlers } from './transport.js';

export const PROBE_PERIOD_MS = 250;
/** An idle link is probed this seldom, only so that a dead peer's links are freed in the end. */
const IDLE_PROBE_PERIODS = 80;
/**
 * A frame this large leaves at once: waiting for more would gain nothing. A body this large has a
 * frame to itself, since whoever keeps a neighbour's body keeps the whole frame in memory.
 */
const FULL_FRAME_BYTES = 256 * 1024;

interface PackedFrame {
  parts: Uint8Array[];
  byteLength: number;
}

function lengthOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((total, part) => total + part.length, 0);
}

let unflushed: FramedLink[] = [];

/** Sends what every link holds, without waiting for the turn of the event loop to end. */
export function flushLinks(): void {
  if (unflushed.length === 0) return;
  const links = unflushed;
  unflushed = [];
  for (const link of links) link.flush();
}

/** Gathers the messages of one loop turn into one frame, which is most of Troupe's speed. */
export class FramedLink implements Link<unknown>, ChannelEvents {
  handlers!: LinkHandlers<unknown>;
  readonly #channel: Channel;
  #state: 'dialling' | 'open' | 'closed' = 'dialling';
  #index: unknown[] = [];
  #bodies: Uint8Array[] = [];
  #bodyBytes = 0;
  #framesPacked = 0;
  /** Frames that filled up before the peer accepted. */
  #held: PackedFrame[] = [];
  #heldBytes = 0;
  /** A frame could not be packed, and the link is about to close. */
  #broken = false;
  #quietPeriods = 0;
  #unansweredProbes = 0;

  constructor(
    makeChannel: MakeChannel,
    private readonly log: Logger,
    private readonly onGone: (link: FramedLink) => void,
  ) {
    this.#channel = makeChannel(this);
  }

  get silentMs(): number {
    if (this.#channel.unreachable) return Number.POSITIVE_INFINITY;
    return Math.max(0, this.#unansweredProbes - 1) * PROBE_PERIOD_MS;
  }

  get unsentBytes(): number {
    return this.#bodyBytes + this.#heldBytes + this.#channel.unsentBytes;
  }

  peerCan(capability: Capability): boolean {
    return hasCapability(this.#channel.peerCapabilities, capability);
  }

  send(message: unknown, body?: Uint8Array | readonly Uint8Array[]): number {
    if (this.#state === 'closed') return this.#framesPacked;
    const length = body instanceof Uint8Array ? body.length : body ? lengthOf(body) : 0;
    if (length >= FULL_FRAME_BYTES) this.#endFrame();
    const frame = this.#framesPacked;
    if (this.#index.length === 0 && unflushed.push(this) === 1) setImmediate(flushLinks);
    this.#index.push(message, length);
    if (body instanceof Uint8Array) this.#addBody(body);
    else if (body) for (const piece of body) this.#addBody(piece);
    if (this.#bodyBytes >= FULL_FRAME_BYTES) this.#endFrame();
    return frame;
  }

  #addBody(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#bodies.push(bytes);
    this.#bodyBytes += bytes.length;
  }

  flush(): void {
    if (this.#state === 'open') this.#endFrame();
  }

  #endFrame(): void {
    if (this.#index.length === 0 || this.#broken) return;
    tuneHeapForBody(this.#bodyBytes);
    const frame = this.#pack();
    this.#index = [];
    this.#bodies = [];
    this.#bodyBytes = 0;
    this.#framesPacked++;
    if (!frame) return;
    if (this.#state === 'open') this.#channel.write(frame.parts, frame.byteLength);
    else {
      this.#held.push(frame);
      this.#heldBytes += frame.byteLength;
    }
  }

  /** A link never skips a message, so one that cannot be packed ends it. */
  #pack(): PackedFrame | undefined {
    try {
      const parts = packFrame(this.#index, this.#bodies);
      const byteLength = lengthOf(parts);
      if (byteLength > MAX_FRAME_BYTES) throw new Error(`It has ${byteLength} bytes.`);
      return { parts, byteLength };
    } catch (thrown) {
      const { message, stack } = toError(thrown);
      this.log.error(`Closing a link whose message could not be packed: ${message}`, { stack });
      this.#broken = true;
      // Not at once: this may be inside `send`, whose caller does not expect `closed` yet.
      queueMicrotask(() => this.abort());
      return undefined;
    }
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.flush();
    this.#state = 'closed';
    this.#channel.close();
  }

  abort(): void {
    this.#channel.abort();
  }

  /** Called every `PROBE_PERIOD_MS`. Periods are counted, so our own stall is not the peer's. */
  probeIfQuiet(): void {
    const waiting =
      this.#state !== 'open' || this.#channel.backlogged || this.handlers.expecting?.() === true;
    const quietPeriods = this.#quietPeriods++;
    if (waiting ? quietPeriods > 0 : this.#quietPeriods % IDLE_PROBE_PERIODS === 0) {
      this.#unansweredProbes++;
      this.#channel.probe();
    }
  }

  opened(): void {
    if (this.#state !== 'dialling') return;
    this.#state = 'open';
    for (const { parts, byteLength } of this.#held.splice(0))
      this.#channel.write(parts, byteLength);
    this.#heldBytes = 0;
    this.handlers.opened?.();
    this.flush();
  }

  heard(): void {
    this.#quietPeriods = 0;
    this.#unansweredProbes = 0;
  }

  frame(bytes: Buffer): void {
    tuneHeapForBody(bytes.length);
    try {
      unpackFrame(bytes, this.#deliver);
    } catch (thrown) {
      // The rest of the frame is lost, and a link never skips a message.
      const { message, stack } = toError(thrown);
      this.log.error(`Closing a link whose message could not be handled: ${message}`, { stack });
      this.#channel.abort();
    }
  }

  readonly #deliver = (message: unknown, body: Uint8Array): boolean => {
    if (this.#state === 'closed') return false;
    this.handlers.message(message, body);
    return true;
  };

  closed(firstUndelivered: number): void {
    const wasOpen = this.#state !== 'closed';
    this.#state = 'closed';
    this.#index = [];
    this.#bodies = [];
    this.#bodyBytes = this.#heldBytes = 0;
    const written = this.#framesPacked - this.#held.splice(0).length;
    this.onGone(this);
    if (!wasOpen) return;
    // Calls in an undelivered frame are sent elsewhere, where the same message would break that link.
    this.handlers.closed(this.#broken ? this.#framesPacked : Math.min(firstUndelivered, written));
  }
}
