import { type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import { resetStream, streamOf, takeOverReading } from './bare-call.js';

/** For all the requests of one call together. Each is a name of a few dozen bytes. */
export const MAX_SIDE_CALL_BYTES = 8192;

/** Bounds a call that grpc-js serves by itself: health, reflection or the service's metadata. */
export class SideCall {
  #receivedBytes = 0;
  #waitedMs = 0;

  constructor(
    private readonly call: ServerInterceptingCallInterface,
    /** How long the client may leave its request unfinished, or a reply unread. */
    private readonly patienceMs: number,
  ) {
    streamOf(call).prependListener('data', ({ length }: Buffer) => this.#count(length));
  }

  sweep(elapsedMs: number): void {
    const { readableEnded, writableLength } = streamOf(this.call);
    this.#waitedMs = readableEnded && writableLength === 0 ? 0 : this.#waitedMs + elapsedMs;
    if (this.#waitedMs > this.patienceMs) resetStream(this.call);
  }

  #count(bytes: number): void {
    const wasWithin = this.#receivedBytes <= MAX_SIDE_CALL_BYTES;
    this.#receivedBytes += bytes;
    if (!wasWithin || this.#receivedBytes <= MAX_SIDE_CALL_BYTES) return;
    const details = `This method takes at most ${MAX_SIDE_CALL_BYTES} bytes in one call.`;
    this.call.sendStatus({ code: status.RESOURCE_EXHAUSTED, details });
    // The status may be stuck behind unread replies, and grpc-js would go on reading meanwhile.
    takeOverReading(this.call);
  }
}
