import type { ReplyHead } from '@troupe/protocol/call/query';

/** A stream's chunks, as bytes. */
export interface ChunkSource {
  /** Undefined at the end. */
  next(): Promise<Uint8Array | undefined>;
  /** Resolves when the producer has really stopped. It may reject, but never throws. */
  stop(): Promise<unknown>;
}

/** A method's result, in a form that can cross to another process. */
export interface Reply {
  head: ReplyHead;
  body: Uint8Array | ChunkSource;
}
