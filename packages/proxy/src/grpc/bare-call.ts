// What grpc-js has no interface for, so we reach into its call. If a later version moves these
// fields, calls go on without the feature, and grpc-server.test.ts fails.
import type { Http2Session, Http2Stream } from 'node:http2';
import type { ServerInterceptingCallInterface as BareCall } from '@grpc/grpc-js';

/** HTTP/2's default is 64 KiB for each round trip: 3 MB/s from a client 20 ms away. */
const UPLOAD_WINDOW_BYTES = 4 * 2 ** 20;
/** A deadline this far in the past, in a call that has just begun, is an overflow. */
const OVERFLOW_MS = -1000;

const widened = new WeakSet<Http2Session>();

function streamOf(call: BareCall): Http2Stream | undefined {
  return Reflect.get(call, 'stream');
}

/** grpc-js tells of a message only when all of it has arrived. */
export function onBytesArrived(call: BareCall, listener: (count: number) => void): void {
  streamOf(call)?.on('data', ({ length }: Buffer) => listener(length));
}

export function widenUploadWindow(call: BareCall): void {
  const session = streamOf(call)?.session;
  if (!session || session.destroyed || widened.has(session)) return;
  widened.add(session);
  session.settings({ initialWindowSize: UPLOAD_WINDOW_BYTES });
  session.setLocalWindowSize(UPLOAD_WINDOW_BYTES);
}

/** grpc-js keeps a timeout in 32 bits, so one of over 24 days can wrap round and fail at once. */
export function dropOverflowedDeadline(call: BareCall): void {
  if (Number(call.getDeadline()) - Date.now() > OVERFLOW_MS) return;
  clearTimeout(Reflect.get(call, 'deadlineTimer'));
  Reflect.set(call, 'deadline', Number.POSITIVE_INFINITY);
}
