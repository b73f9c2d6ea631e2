// How long a replica that is told to stop may take over the work that it holds.
import type { DeploymentSpec } from './application.js';

/** With no limit set, the time for `teardown()`, and for the whole of a drain that cannot wait. */
export const SHORT_DRAIN_MS = 20_000;
/** With no limit set, how long a stream may go on after its replica was told to stop. */
export const STREAM_DRAIN_MS = 10 * 60_000;

// Troupe 0.1 needs a number in `gracefulShutdownTimeoutMs`, refuses a release with any other
// field, and stores 20000 when the option is unset. So a stored 20000 means "unset", and a 20000
// that the user did set is stored as one millisecond more.
const STORED_UNSET = 20_000;
const STORED_20_SECONDS = 20_001;

/** The option `gracefulShutdownTimeoutMs`, in the form that a spec keeps. */
export function storedDrainLimit(optionMs: number | undefined): number {
  return optionMs === STORED_UNSET ? STORED_20_SECONDS : (optionMs ?? STORED_UNSET);
}

/** The `gracefulShutdownTimeoutMs` that the user set, if any. */
export function drainLimitMs(
  spec: Pick<DeploymentSpec, 'gracefulShutdownTimeoutMs'>,
): number | undefined {
  const stored = spec.gracefulShutdownTimeoutMs;
  if (stored === STORED_UNSET) return undefined;
  return stored === STORED_20_SECONDS ? STORED_UNSET : stored;
}

export interface DrainedCall {
  deadline: number;
  streaming: boolean;
  /** A call whose input is flowing is a stream too. */
  inputs?: { accepted: boolean } | undefined;
  /** Set once its caller has given up. The handler may still be running. */
  cancellation: Error | undefined;
}

/** With no limit set, the time until which a drain that began at `beganAt` waits for a call. */
export function awaitedUntil(call: DrainedCall, beganAt: number): number {
  const streamsEnd = beganAt + STREAM_DRAIN_MS;
  // A stream's deadline is only for its next chunk, and stands still while its reader is slow.
  if ((call.streaming || call.inputs?.accepted) && !call.cancellation) return streamsEnd;
  const deadline = call.cancellation ? Math.min(call.deadline, streamsEnd) : call.deadline;
  // A handler that has outrun a short deadline still gets some time to finish its work.
  return Math.max(deadline, beganAt + SHORT_DRAIN_MS);
}
