import type { Socket } from 'node:net';
import { isTextMessage, payloadOf } from '@troupe/protocol/call/input-stream';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { WebSocket } from 'ws';
import type { Admission } from '../admission/admission.js';
import type { Reader } from '../limits/reply-budget.js';
import { type Outlet, SlicedWriter } from '../limits/sliced-writer.js';
import { StallMeter, sendTimedOut } from '../limits/stalls.js';

const MAX_UNSENT_PONGS = 16;

/** Sends a reply's chunks as messages, held to the reply budget and the send timeout. */
export class MessageWriter implements Outlet, Reader {
  readonly #writer = new SlicedWriter(this);
  readonly #sending = new StallMeter();
  readonly #unsent: Uint8Array[] = [];
  #isMidMessage = false;
  #unsentPongs = 0;
  #owedPong: Uint8Array | undefined = undefined;
  #closing: [code: number, reason: Buffer | undefined] | undefined = undefined;

  constructor(
    private readonly ws: WebSocket,
    private readonly socket: Socket,
    private readonly admission: Admission,
    private readonly owner: Pick<Reader, 'cut'>,
  ) {}

  get stalledMs(): number {
    return this.#sending.stalledMs;
  }

  /** The client is behind, but it is taking bytes. */
  get isCatchingUp(): boolean {
    return this.#unsent.length > 0 && this.stalledMs === 0;
  }

  /** Throws if the proxy has no room to hold the chunk until the client has read it. */
  send(chunk: Uint8Array): void {
    const dropped = this.admission.gateway.replies.hold(this, chunk.length);
    if (dropped) throw dropped;
    this.#unsent.push(chunk);
    if (this.ws.readyState === this.ws.OPEN) this.#writer.write(chunk);
  }

  /** Pings pile up while a socket is paused. RFC 6455 lets one pong answer all up to the latest. */
  pong(ping: Uint8Array): void {
    if (this.ws.readyState !== this.ws.OPEN) return;
    // A copy, since the ping keeps all of the read that it came in.
    const payload = new Uint8Array(ping);
    this.#owedPong = this.#unsentPongs < MAX_UNSENT_PONGS ? undefined : payload;
    if (this.#owedPong) return;
    this.#unsentPongs++;
    this.ws.pong(payload, false, () => {
      this.#unsentPongs--;
      if (this.#owedPong) this.pong(this.#owedPong);
    });
  }

  /** Waits for the messages before it, since `ws` gives a closing socket only so long. */
  close(code: number, reason?: Buffer): void {
    this.#closing ??= [code, reason];
    if (this.#unsent.length === 0) this.ws.close(...this.#closing);
  }

  sweep(elapsedMs: number): void {
    if (this.#unsent.length === 0) this.#sending.reset();
    else if (this.ws.readyState !== this.ws.OPEN) {
      // Nobody will read these, but the handler needs credit to get through the rest of its input.
      // Giving it only here keeps a generator that never waits from running flat out.
      this.#writer.stop();
      for (const chunk of [...this.#unsent]) this.sent(chunk);
    } else {
      const stalledMs = this.#sending.observe(this.#writer.sentBytes, elapsedMs);
      if (stalledMs >= this.admission.gateway.limits.sendTimeoutMs) {
        this.cut(sendTimedOut(stalledMs));
      }
    }
  }

  stop(): void {
    this.#writer.stop();
    this.admission.gateway.replies.releaseAll(this);
  }

  cut(error: ServeError): void {
    this.owner.cut(error);
  }

  // The rest is for the `SlicedWriter`, whose slices are a message's fragments.

  write(slice: Uint8Array, done: (error?: Error) => void, isLast: boolean): void {
    const { socket } = this;
    // The messages that came in one frame leave in one system call.
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(uncork, socket);
    }
    const payload = this.#isMidMessage ? slice : payloadOf(slice);
    this.#isMidMessage = !isLast;
    // Only the first fragment says whether the message is binary.
    this.ws.send(payload, { binary: !isTextMessage(slice), fin: isLast }, done);
  }

  sent(chunk: Uint8Array): void {
    this.#unsent.shift();
    this.admission.gateway.replies.release(this, chunk.length);
    this.admission.consumed(chunk);
    if (this.#closing) this.close(...this.#closing);
  }

  failed(thrown: unknown): void {
    this.cut(this.admission.disclose(thrown));
  }
}

function uncork(socket: Socket): void {
  socket.uncork();
}
