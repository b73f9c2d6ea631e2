import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ReplyHead } from '@troupe/protocol/call/query';
import { scopeStorage } from '@troupe/sdk/scope';
import type { Invocation } from '../calls/invocation.js';
import { CHUNKS_ON_TRIAL } from '../calls/method-stats.js';
import type { ChunkSource } from './reply.js';

/** Chunks that come this close together share a frame. */
const GATHER_MS = 1;
/** A producer that takes this long for a chunk may be blocking the event loop. */
const SLOW_CHUNK_MS = 5;

/** Stops `source` if the call is cancelled. Returns a function that ends the watch. */
export function stopOnCancel(source: ChunkSource, invocation: Invocation): () => void {
  return invocation.onCancel(() => {
    // In the call's scope, so that `context()` works in a generator's `finally`.
    scopeStorage.run(invocation, () => source.stop()).catch(() => {});
  });
}

/** Sends chunks for as long as the reader gives credit. Resolves only at the stream's clean end. */
export async function sendStream(
  head: ReplyHead,
  source: ChunkSource,
  invocation: Invocation,
): Promise<void> {
  const { stats } = invocation;
  const stopListening = stopOnCancel(source, invocation);
  let turnBegan = performance.now();
  let askedAt = turnBegan;
  try {
    invocation.open(head);
    while (!invocation.cancellation) {
      const chunk = await source.next();
      if (!chunk) break;
      invocation.sendChunk(chunk);

      const now = performance.now();
      if (now - askedAt > SLOW_CHUNK_MS) stats.soloChunks = CHUNKS_ON_TRIAL;
      askedAt = now;
      if (!invocation.hasCredit || stats.soloChunks > 0 || now - turnBegan > GATHER_MS) {
        // Chunks are written only when the event loop turns, and producing the next one may
        // block the loop for seconds.
        stats.soloChunks = Math.max(0, stats.soloChunks - 1);
        await (invocation.hasCredit ? nextTurn() : invocation.waitForCredit());
        askedAt = turnBegan = performance.now();
      }
      invocation.renewDeadline(askedAt);
    }
    if (invocation.cancellation) throw invocation.cancellation;
  } catch (error) {
    await source.stop().catch(() => {});
    throw error;
  } finally {
    stopListening();
  }
}
