import { setFlagsFromString } from 'node:v8';

const COLLECT_EVERY_BYTES = 8 * 2 ** 20;

let uncollectedBytes = 0;
let collect: ((options: { type: 'minor' }) => void) | undefined;

/**
 * A stream's buffers lie outside the heap, so V8 lets over 60 MiB of dead ones gather before it
 * looks. This has it do a young collection, which is quick, after every few that pass through.
 */
export function collectStreamed(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  collect ??= globalThis.gc ?? borrowCollector();
  collect?.({ type: 'minor' });
}

function borrowCollector(): typeof collect {
  setFlagsFromString('--expose-gc');
  const collector = process.getBuiltinModule('node:vm').runInNewContext('globalThis.gc');
  setFlagsFromString('--no-expose-gc');
  return collector;
}
