import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import { type Peer, plainAddress } from '../admission/trusted-proxies.js';
import type { Gateway } from '../gateway.js';
import { MAX_UPLOAD_MS } from '../limits/client-limits.js';
import type { Reader } from '../limits/reply-budget.js';
import { StallMeter, sendTimedOut } from '../limits/stalls.js';
import { Exchange } from './exchange.js';
import { giveUpSocket } from './upgrade.js';

/** One client's socket: its open exchanges, and the watch on whether it keeps reading and sending. */
export class HttpConnection implements Reader, Peer {
  readonly address: string;
  /** Oldest first. More than one only when the client pipelines. */
  readonly exchanges: Exchange[] = [];
  readonly #sending = new StallMeter();
  /** A request that was answered before all its body had come. The rest is read and dropped. */
  #unwanted: { request: IncomingMessage; forMs: number } | undefined = undefined;

  constructor(
    private readonly socket: Socket,
    private readonly gateway: Gateway,
  ) {
    this.address = plainAddress(socket.remoteAddress);
    // A pipelined response has no socket yet, so it would not hear of the client's leaving.
    socket.on('close', () => this.close());
  }

  get stalledMs(): number {
    return this.#sending.stalledMs;
  }

  begin(request: IncomingMessage, response: ServerResponse): Exchange {
    const exchange = new Exchange(request, response, this.gateway, this);
    this.exchanges.push(exchange);
    response.on('finish', this.#finishOldest);
    return exchange;
  }

  /** Its one exchange has become a WebSocket, and may outlive the connection. */
  upgraded(): void {
    for (const exchange of this.exchanges.splice(0)) {
      exchange.isUpgraded = true;
      giveUpSocket(exchange.response, this.socket);
    }
  }

  sweep(elapsedMs: number): void {
    const { socket } = this;
    if (socket.destroyed) return;
    if (socket.writableLength === 0) this.#sending.reset();
    else {
      const takenBytes = socket.bytesWritten - socket.writableLength;
      const stalledMs = this.#sending.observe(takenBytes, elapsedMs);
      if (stalledMs >= this.gateway.limits.sendTimeoutMs) this.cut(sendTimedOut(stalledMs));
    }
    // Node.js stops reading while earlier responses are backed up, which is no stall of the upload.
    if (!socket.isPaused()) this.exchanges.at(-1)?.body?.sweep(elapsedMs);
    if (this.#unwanted?.request.complete) this.#unwanted = undefined;
    if (!this.#unwanted) return;
    this.#unwanted.forMs += elapsedMs;
    if (this.#unwanted.forMs > MAX_UPLOAD_MS) socket.destroy();
  }

  /** A reset, since after an ordinary close the kernel would go on holding the unsent bytes. */
  cut(error: ServeError): void {
    this.close(error);
    if (!this.socket.destroyed) this.socket.resetAndDestroy();
  }

  /** Ends the open exchanges: as failures if there is an `error`, else as left by the client. */
  close(error?: ServeError): void {
    for (const exchange of this.exchanges.splice(0)) {
      if (error) exchange.markCut(error);
      exchange.close();
    }
    this.gateway.replies.releaseAll(this);
  }

  /** Responses on one connection finish in the order of their requests. */
  readonly #finishOldest = (): void => {
    const exchange = this.exchanges.shift();
    if (exchange?.request.complete === false) {
      this.#unwanted = { request: exchange.request, forMs: 0 };
    }
    exchange?.close();
  };
}
