import { isStream } from '@troupe/shared/async/streams';
import type { ValueCall } from '../value-call.js';
import { type Producer, StreamArgument } from './stream-argument.js';

/**
 * Makes each stream among a handle's arguments an input of the call, and gives the arguments that
 * are left to encode. An `endless` call has no deadline once it is accepted.
 */
export function attachStreams(
  pending: ValueCall,
  args: readonly unknown[],
  producer: Producer,
  endless: boolean,
): unknown[] {
  const streams: StreamArgument[] = [];
  // The call may carry a stream's own error back, and its caller should get that as it was thrown.
  pending.explain = (error) => {
    const message = error instanceof Error && error.message;
    const failure = streams.find(({ failure }) => failure?.message === message)?.failure;
    return failure ? failure.thrown : error;
  };
  return args.map((arg, place) => {
    if (!isStream(arg)) return arg;
    const stream = new StreamArgument(arg, place, producer);
    streams.push(stream);
    pending.call.addInput(stream.writer, stream.form, endless);
    return undefined;
  });
}
