import type { CapabilityBits } from '@troupe/protocol/version';
import type { Lane } from './transport.js';

/** Carries whole frames of bytes between two processes, in order, or closes. */
export interface Channel {
  /** One frame, made of `parts` end to end. The parts are not copied. */
  write(parts: Uint8Array[], byteLength: number): void;
  /** Asks the peer for a sign of life. If it is gone, the channel closes. */
  probe(): void;
  /** What carries its frames now. Nothing does until the peer has accepted. */
  readonly lane: Lane | undefined;
  /** Frames are waiting on the peer, whose death must therefore be noticed. */
  readonly backlogged: boolean;
  /** Nobody is listening at the peer's end just now. Unless that passes, the channel closes. */
  readonly unreachable: boolean;
  /** Written, and not yet taken by the peer. */
  readonly unsentBytes: number;
  /** None, until the peer has announced them. */
  readonly peerCapabilities: CapabilityBits;
  /** Sends what was written, then the count of frames received. `closed` follows once it has. */
  close(): void;
  /** Gives up at once, with nothing more sent. */
  abort(): void;
}

export interface ChannelEvents {
  opened(): void;
  frame(bytes: Buffer): void;
  /** Anything at all came from the peer. */
  heard(): void;
  closed(firstUndelivered: number): void;
}

export type MakeChannel = (events: ChannelEvents) => Channel;

/** What a transport must supply. Links, coalescing and probing are built on it once, for all. */
export interface Carrier {
  dial(address: string, events: ChannelEvents): Channel;
  /** Resolves, once dialling the address will work, to a function that stops listening. */
  listen(address: string, accept: (make: MakeChannel) => void): Promise<() => void>;
  vouch(name: string): () => void;
  readonly downMs: number;
  readonly fault: string | undefined;
  close(): Promise<void>;
}
