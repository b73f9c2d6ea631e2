// All that reaches inside grpc-js 1.14. Its server has no public way to see a message arrive or
// leave in parts, to widen its window, or to see the statuses that it sends by itself. If a later
// version moves these fields, grpc-server.test.ts fails.
import { constants, type Http2Session, type Http2Stream } from 'node:http2';
import type { ServerInterceptingCallInterface as BareCall } from '@grpc/grpc-js';

/** HTTP/2's default is 64 KiB for each round trip: 3 MB/s from a client 20 ms away. */
const UPLOAD_WINDOW_BYTES = 4 * 2 ** 20;
/** A deadline this far in the past, in a call that has just begun, is an overflow. */
const OVERFLOW_MS = -1000;

export type FinalStatus = Parameters<BareCall['sendStatus']>[0];

const widened = new WeakSet<Http2Session>();

export function streamOf(call: BareCall): Http2Stream {
  return Reflect.get(call, 'stream');
}

/**
 * Takes the reading of the request away from grpc-js, which would tell of a message only once it is
 * whole, keep two copies of it for the whole call, and decompress it outside any budget.
 */
export function takeOverReading(call: BareCall): Http2Stream {
  const stream = streamOf(call).removeAllListeners('data');
  const { session } = stream;
  if (session && !session.destroyed && !widened.has(session)) {
    widened.add(session);
    session.settings({ initialWindowSize: UPLOAD_WINDOW_BYTES });
    session.setLocalWindowSize(UPLOAD_WINDOW_BYTES);
  }
  return stream;
}

/** The `grpc-encoding` header, which grpc-js removes from the metadata. */
export function encodingOf(call: BareCall): string {
  return Reflect.get(call, 'incomingEncoding');
}

/** grpc-js answers a passed deadline itself, beneath any interceptor. */
export function amendStatus(call: BareCall, amend: (final: FinalStatus) => FinalStatus): void {
  const sendStatus = call.sendStatus.bind(call);
  call.sendStatus = (final) => sendStatus(amend(final));
}

/** grpc-js keeps a timeout in 32 bits, so one of over 24 days can wrap round and fail at once. */
export function dropOverflowedDeadline(call: BareCall): void {
  if (Number(call.getDeadline()) - Date.now() > OVERFLOW_MS) return;
  clearTimeout(Reflect.get(call, 'deadlineTimer'));
  Reflect.set(call, 'deadline', Number.POSITIVE_INFINITY);
}

/** Ends a call with no status, which would have to wait behind the bytes that are not being read. */
export function resetStream(call: BareCall): void {
  const stream = streamOf(call);
  stream.close(constants.NGHTTP2_CANCEL);
  stream.destroy();
}

/** After the status, grpc-js leaves the stream open for as long as the client goes on sending. */
export function stopUpload(call: BareCall): void {
  const stream = streamOf(call);
  if (!stream.readableEnded) setImmediate(() => stream.close());
}
