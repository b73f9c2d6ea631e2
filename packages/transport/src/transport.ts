import type { Capability } from '@troupe/protocol/version';

/** A Unix socket, a TLS connection to a replica's own port, or NATS. */
export type Lane = 'local' | 'direct' | 'nats';

/**
 * A connection between two processes. Messages arrive whole, once and in order, or the link closes:
 * nothing is ever skipped. Those sent in one turn of the event loop travel in one frame.
 */
export interface Link<Outgoing> {
  /**
   * `message` is plain data (JSON values, `undefined`, bytes). `body` may be in pieces, and is not
   * copied, so leave it unchanged. Returns the number of the frame that will carry them. On a closed
   * link, this does nothing.
   */
  send(message: Outgoing, body?: Uint8Array | readonly Uint8Array[]): number;
  /** Sends what is waiting, and tells the peer how much arrived. `closed` is not called here. */
  close(): void;
  /** Gives up with nothing more sent. `closed` follows, perhaps before this returns. */
  abort(): void;
  /** How long the peer has ignored probes. It may be blocked or cut off: only `closed` is final. */
  readonly silentMs: number;
  /**
   * Bytes that were sent and that the peer has not yet taken, so that this process still holds
   * them. In a cluster, small frames are confirmed late: up to 1 MiB of them may count after arriving.
   */
  readonly unsentBytes: number;
  /** What the peer announced. The dialler knows by `opened`, the other end by its first message. */
  peerCan(capability: Capability): boolean;
}

export interface LinkHandlers<Incoming> {
  /** The peer has accepted. Messages sent before now were held. */
  opened?(): void;
  /** `body` is a view of a larger buffer: copy what is kept for long. */
  message(message: Incoming, body: Uint8Array): void;
  /** Frames numbered `firstUndelivered` and up never reached the peer. Others may have. */
  closed(firstUndelivered: number): void;
  /** While this is true, a quiet link is probed, so that a dead peer is noticed promptly. */
  expecting?(): boolean;
  /** It leads from a router to a replica, and so is one that `countLinks` counts. */
  readonly carriesCalls?: boolean;
}

export type Accept<Incoming, Outgoing> = (link: Link<Outgoing>) => LinkHandlers<Incoming>;

export interface Listener {
  /** Accepts no more links. Those already accepted stay open. */
  close(): Promise<void>;
}

/** Addresses are ours, never users' text: up to 40 of `A-Z a-z 0-9 _ -`. */
export interface Transport {
  /** With nobody at the address, the link closes with nothing delivered. */
  connect<Incoming, Outgoing>(address: string, handlers: LinkHandlers<Incoming>): Link<Outgoing>;
  listen<Incoming, Outgoing>(
    address: string,
    accept: Accept<Incoming, Outgoing>,
  ): Promise<Listener>;
  /**
   * Tells whoever asks that the process which opened its transport as `name` is alive, however
   * silent. Call the result when that process exits. On sockets, the kernel does this job.
   */
  vouch(name: string): () => void;
  /** The open links from this process to replicas. */
  countLinks(): Record<Lane, number>;
  /**
   * How long the transport has been down, less the time this process was blocked; 0 while up. No
   * link opens meanwhile, but those on the direct lane go on.
   */
  readonly downMs: number;
  /**
   * Why it cannot work, as a sentence for an operator, with no secret in it. A refusal sets this at
   * once. A lost connection sets it only after the time that moving to another server may take.
   */
  readonly fault: string | undefined;
  /** Closes every link and listener. */
  close(): Promise<void>;
}

export interface TransportOptions {
  /** Without this, a NATS server that cannot be reached is an error. */
  waitForServer?: boolean;
  /** Spelled like an address, and unique to this process. Another process can `vouch` for it. */
  name?: string;
  /** Unless the direct lane is off, open a TCP port, and move the links that are accepted to it. */
  offersDirect?: boolean;
}
