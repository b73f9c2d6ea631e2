import type { Socket } from 'node:net';
import { isDrained } from '@troupe/protocol/call/input-stream';
import type { ReplyHead } from '@troupe/protocol/call/query';
import type { InputWriter } from '@troupe/router/input/input-writer';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { WebSocket } from 'ws';
import type { Responder } from '../admission/admission.js';
import type { Exchange } from '../http/exchange.js';
import { CLOSE, closeCodeOf, errorOfClose, errorOfFrame, reasonOf } from './close-codes.js';
import { Heartbeat, wentSilent } from './heartbeat.js';
import { MessageWriter } from './message-writer.js';
import type { SocketRoute } from './socket-route.js';
import { UnfinishedMessage } from './unfinished-message.js';

/** How long a handler may go on once its input has ended and it has taken the last of it. */
const LINGER_MS = 2000;

/**
 * One WebSocket and its call, from the upgrade until both are over. Either may end first: a client
 * that closes in good order has its last messages handled all the same.
 */
export class OpenSocket implements Responder {
  readonly #messages: MessageWriter;
  readonly #unfinished: UnfinishedMessage;
  readonly #heartbeat = new Heartbeat();
  /** Set when the input is ended from this side, with the time that the handler then has left. */
  #ending: { error: ServeError | undefined; leftMs: number } | undefined = undefined;
  #wantsInput = true;
  #isAnswered = false;
  #isFinished = false;

  constructor(
    private readonly ws: WebSocket,
    private readonly socket: Socket,
    private readonly exchange: Exchange,
    private readonly input: InputWriter,
    private readonly route: SocketRoute,
    private readonly onFinished: (socket: OpenSocket) => void,
  ) {
    const { maxItemBytes } = route.limits;
    this.#messages = new MessageWriter(ws, socket, exchange.admission, this);
    this.#unfinished = new UnfinishedMessage(exchange.gateway, maxItemBytes);
    ws.on('ping', (payload) => {
      this.#unfinished.sawControlFrame(payload.length);
      this.#messages.pong(payload);
    });
    ws.on('pong', (payload) => this.#unfinished.sawControlFrame(payload.length));
    ws.on('message', (message: Buffer, isBinary) => {
      this.#unfinished.sawMessage();
      if (!input.write(message, !isBinary)) ws.pause();
    });
    ws.on('error', (error) => this.endInput(errorOfFrame(error, maxItemBytes)));
    ws.on('close', (code) => {
      if (this.#isAnswered || (code === CLOSE.noFrame && !this.#ending)) this.#finish();
      else this.endInput(errorOfClose(code));
    });
    socket.on('data', (read: Buffer) => {
      if (ws.readyState !== ws.OPEN) return;
      this.#heartbeat.heard();
      const refusal = this.#unfinished.sawRead(read.length);
      if (refusal) this.cut(refusal);
    });
  }

  resumeInput(): void {
    this.ws.resume();
  }

  /** Later messages are read and dropped, so that pongs and a close frame still get through. */
  stopInput(): void {
    this.#wantsInput = false;
    this.ws.resume();
  }

  /** The handler gets the messages so far, and then their end or `error`. */
  endInput(error: ServeError | undefined): void {
    if (this.#ending || this.#isAnswered) return;
    this.#ending = { error, leftMs: this.route.ingress.route.requestTimeoutMs };
    if (error) this.input.fail(error);
    else this.input.end();
    this.ws.resume();
  }

  result(_head: ReplyHead, body: Uint8Array): void {
    if (body.length > 0) this.chunk(body);
    this.end();
  }

  open(): void {}

  chunk(bytes: Uint8Array): void {
    this.#messages.send(bytes);
  }

  /** A handler may catch its input's error, but the client must not take that for a clean end. */
  end(): void {
    this.#close(this.#ending?.error);
  }

  fail(error: Error): void {
    this.#close(error);
  }

  sweep(elapsedMs: number): void {
    const { ws } = this;
    const ending = this.#isAnswered ? undefined : this.#ending;
    if (ending) {
      ending.leftMs = Math.min(ending.leftMs, this.#wantsInput ? Infinity : LINGER_MS) - elapsedMs;
      if (ending.leftMs <= 0) this.#giveUpOnHandler(ending.error);
    }
    this.#messages.sweep(elapsedMs);
    if (ws.readyState !== ws.OPEN) return;
    // A ping waits behind the messages that a slow client has yet to read.
    if (this.#messages.isCatchingUp) this.#heartbeat.heard();
    const beat = this.#heartbeat.sweep(elapsedMs, ws.isPaused);
    if (beat === 'ping' && ws.bufferedAmount === 0) ws.ping();
    const refusal =
      beat === 'dead' ? wentSilent() : this.#unfinished.sweep(ws.isPaused ? 0 : elapsedMs);
    if (refusal) this.cut(refusal);
  }

  /** Ends it now. The close frame gets through only if the client has kept up. */
  cut(error: ServeError): void {
    const { ws, socket } = this;
    this.exchange.markCut(error);
    this.#finish();
    if (socket.destroyed) return;
    ws.close(closeCodeOf(error), reasonOf(error));
    // After an ordinary close, the kernel would go on holding the unsent bytes.
    if (socket.writableLength > 0) socket.resetAndDestroy();
    else socket.destroy();
  }

  #giveUpOnHandler(error: ServeError | undefined): void {
    this.#close(error);
    if (!this.#isFinished) this.exchange.admission.close();
  }

  #close(thrown: Error | undefined): void {
    if (this.#isAnswered) return;
    this.#isAnswered = true;
    const error = thrown && this.#report(thrown);
    if (this.ws.readyState === this.ws.CLOSED) this.#finish();
    else this.#messages.close(error ? closeCodeOf(thrown) : CLOSE.normal, error && reasonOf(error));
  }

  /** Gives what the client may see. A drain is how a socket that stays must end, so it is no failure. */
  #report(thrown: Error): ServeError {
    if (isDrained(thrown)) return thrown;
    const error = this.exchange.admission.disclose(thrown);
    this.exchange.markCut(error);
    return error;
  }

  #finish(): void {
    if (this.#isFinished) return;
    this.#isFinished = this.#isAnswered = true;
    this.#messages.stop();
    this.#unfinished.release();
    this.exchange.close();
    this.onFinished(this);
  }
}
