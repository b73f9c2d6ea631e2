import { Metadata, type ServerInterceptingCallInterface } from '@grpc/grpc-js';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Gateway } from '../gateway.js';
import type { Reader } from '../limits/reply-budget.js';
import { SLICE_BYTES, SlicedWriter } from '../limits/sliced-writer.js';
import { StallMeter, sendTimedOut } from '../limits/stalls.js';
import { streamOf } from './bare-call.js';
import type { GrpcRequest } from './grpc-request.js';
import { PREFIX_BYTES } from './request-message.js';

/** The response messages of one call, held to the reply budget and the send timeout. */
export class ResponseWriter implements Reader {
  readonly #sending = new StallMeter();
  readonly #unsent = new Map<Uint8Array, () => void>();
  #writer: SlicedWriter | undefined;
  #stopped = false;

  constructor(
    private readonly call: ServerInterceptingCallInterface,
    private readonly gateway: Gateway,
    /** Ends the call, whose client does not read. */
    readonly cut: (error: ServeError) => void,
  ) {}

  get stalledMs(): number {
    return this.#sending.stalledMs;
  }

  /** Throws if the proxy has no room to hold the message until the client has read it. */
  hold(message: Uint8Array): void {
    const dropped = !this.#stopped && this.gateway.replies.hold(this, message.length);
    if (dropped) throw dropped;
  }

  /** For a message that is held. The first one sends the call's metadata, which is `request`'s. */
  write(request: GrpcRequest, message: Uint8Array, onSent: () => void): void {
    if (this.#stopped) return;
    this.#writer ??= this.#begin(request);
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(message.length, 1);
    this.#unsent.set(message, onSent);
    this.#writer.write(prefix);
    this.#writer.write(message);
  }

  sweep(elapsedMs: number): void {
    if (!this.#writer || this.#unsent.size === 0) this.#sending.reset();
    else {
      const stalledMs = this.#sending.observe(this.#writer.sentBytes, elapsedMs);
      if (stalledMs >= this.gateway.limits.sendTimeoutMs) this.cut(sendTimedOut(stalledMs));
    }
  }

  /** Writes no more. What is unsent still counts, and is still watched, until `close`. */
  stop(): void {
    this.#stopped = true;
    this.#writer?.stop();
  }

  close(): void {
    this.stop();
    this.#unsent.clear();
    this.gateway.replies.releaseAll(this);
  }

  #begin(request: GrpcRequest): SlicedWriter {
    // Not before: a client's retry policy gives up on a call once it has had headers.
    this.call.sendMetadata(request.describeIn(new Metadata()));
    return new SlicedWriter({
      write: (slice, done) => {
        // A slice that is stuck in a stalled connection outlives the call, and must not pin the rest.
        const isPart = slice.buffer.byteLength > SLICE_BYTES;
        streamOf(this.call).write(isPart ? Buffer.from(slice) : slice, done);
      },
      sent: (message) => {
        const onSent = this.#unsent.get(message);
        if (!onSent) return;
        this.#unsent.delete(message);
        this.gateway.replies.release(this, message.length);
        onSent();
      },
      failed: (thrown) => this.cut(request.admission.disclose(thrown)),
    });
  }
}
