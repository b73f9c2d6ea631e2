import { type Capability, hasCapability } from '@troupe/protocol/version';
import { toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { tuneHeapForBody } from '@troupe/shared/process/tune-heap';
import type { Channel, ChannelEvents, MakeChannel } from './channel.js';
import { packFrame, unpackFrame } from './frame.js';
import type { Link, LinkHandlers } from './transport.js';

export const PROBE_PERIOD_MS = 250;
/** An idle link is probed this seldom, only so that a dead peer's links are freed in the end. */
const IDLE_PROBE_PERIODS = 120;
/** A frame this large leaves at once: waiting for more would gain nothing. */
const FULL_FRAME_BYTES = 256 * 1024;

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
  #framesWritten = 0;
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
    return this.#bodyBytes + this.#channel.unsentBytes;
  }

  peerCan(capability: Capability): boolean {
    return hasCapability(this.#channel.peerCapabilities, capability);
  }

  send(message: unknown, body?: Uint8Array | readonly Uint8Array[]): number {
    const frame = this.#framesWritten;
    if (this.#state === 'closed') return frame;
    if (this.#index.length === 0 && unflushed.push(this) === 1) setImmediate(flushLinks);
    const before = this.#bodyBytes;
    if (body instanceof Uint8Array) this.#addBody(body);
    else if (body) for (const piece of body) this.#addBody(piece);
    this.#index.push(message, this.#bodyBytes - before);
    if (this.#bodyBytes >= FULL_FRAME_BYTES) this.flush();
    return frame;
  }

  #addBody(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#bodies.push(bytes);
    this.#bodyBytes += bytes.length;
  }

  flush(): void {
    if (this.#state !== 'open' || this.#index.length === 0) return;
    tuneHeapForBody(this.#bodyBytes);
    const parts = packFrame(this.#index, this.#bodies);
    this.#index = [];
    this.#bodies = [];
    this.#bodyBytes = 0;
    this.#framesWritten++;
    this.#channel.write(
      parts,
      parts.reduce((total, part) => total + part.length, 0),
    );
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
    this.#bodyBytes = 0;
    this.onGone(this);
    if (wasOpen) this.handlers.closed(Math.min(firstUndelivered, this.#framesWritten));
  }
}
