import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const MIB = 2 ** 20;
const COLLECT_EVERY_BYTES = 8 * MIB;
const MAX_SURVIVING_BYTES = 24 * MIB;
/** A full collection of a larger heap is too long a pause, so V8 is left to do it in steps. */
const SMALL_HEAP_BYTES = 64 * MIB;

let uncollectedBytes = 0;
/** The least that buffers have taken since the last full collection. */
let leastBytes = Number.POSITIVE_INFINITY;
let collect: NodeJS.GCFunction | undefined;

/**
 * A stream's buffers lie outside the heap, so V8 lets over 60 MiB of dead ones gather before it
 * looks. This has it do a young collection, which is quick, after every few that pass through.
 * Buffers that waited long for a reader have grown too old for that, and need a full one.
 */
export function collectStreamed(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  collect ??= globalThis.gc ?? borrowCollector();
  const { external_memory: bufferBytes, used_heap_size: heapBytes } = getHeapStatistics();
  leastBytes = Math.min(leastBytes, bufferBytes);
  if (bufferBytes - leastBytes > MAX_SURVIVING_BYTES && heapBytes < SMALL_HEAP_BYTES) {
    collect?.();
    leastBytes = Number.POSITIVE_INFINITY;
  } else {
    collect?.({ type: 'minor' });
  }
}

function borrowCollector(): typeof collect {
  setFlagsFromString('--expose-gc');
  const collector = process.getBuiltinModule('node:vm').runInNewContext('globalThis.gc');
  setFlagsFromString('--no-expose-gc');
  return collector;
}
