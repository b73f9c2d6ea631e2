import { chunkCost, STREAM_WINDOW } from '@troupe/protocol/call/messages';
import { EMPTY_BODY, type OutgoingQuery, type ReplyHead } from '@troupe/protocol/call/query';
import type { LinkedQueue, Queueable } from '@troupe/shared/async/linked-queue';
import type { Span } from '@troupe/shared/tracing/tracer';

/** Gets `result`, or `open`, chunks and `end`; or `fail` at any point. Nothing after a cancel. */
export interface CallObserver {
  result(head: ReplyHead, body: Uint8Array): void;
  open(head: ReplyHead): void;
  /** Pass each chunk to `call.consumed` when it has been used, or the producer pauses. */
  chunk(bytes: Uint8Array): void;
  end(): void;
  /** A `ServeError`, or a `RemoteError` that a client must not see. */
  fail(error: Error): void;
  /**
   * Nothing holds the query's bytes any more. Comes exactly once for a call that was submitted or
   * cancelled: after a cancel too, and perhaps long after a timeout.
   */
  freed?(): void;
}

/** Whoever has the call now: the router while it waits, then a replica's connection. */
export interface CallHolder {
  withdraw(call: Call, cause: 'timeout' | 'abort'): void;
  grant?(call: Call, credit: number): void;
}

/** One query, from the moment that it is made to its one outcome. */
export class Call implements Queueable<Call> {
  queue: LinkedQueue<Call> | undefined = undefined;
  ahead: Call | undefined = undefined;
  behind: Call | undefined = undefined;
  holder: CallHolder | undefined = undefined;
  /** Its id on the link, and the frame that carried it. */
  id = 0;
  frame = 0;
  /** The replicas that were lost while they may have been running it. */
  losses = 0;
  streaming = false;
  queueSpan: Span | undefined = undefined;
  /** Undefined once there is an outcome, though the replica may still be at work. */
  #observer: CallObserver | undefined;
  #maker: CallObserver | undefined;
  #unconsumed = 0;
  #ungranted = 0;

  constructor(
    readonly query: OutgoingQuery,
    /** How long a stream may keep its reader waiting. */
    readonly timeoutMs: number,
    observer: CallObserver,
    /** By `performance.now()`. */
    public deadline: number = performance.now() + timeoutMs,
  ) {
    this.#observer = this.#maker = observer;
  }

  get settled(): boolean {
    return this.#observer === undefined;
  }

  /** A stream's clock stands still while its reader is the one that is behind. */
  get waitsOnReader(): boolean {
    return this.#unconsumed + this.#ungranted >= STREAM_WINDOW;
  }

  /** Takes the observer for the call's last word. Only the first to ask gets it. */
  settle(): CallObserver | undefined {
    const observer = this.#observer;
    this.#observer = undefined;
    return observer;
  }

  cancel(cause: 'timeout' | 'abort' = 'abort'): void {
    if (!this.settle()) return;
    if (this.holder) this.holder.withdraw(this, cause);
    else this.free();
  }

  free(): void {
    const maker = this.#maker;
    this.#maker = undefined;
    this.query.body = EMPTY_BODY;
    maker?.freed?.();
  }

  opened(head: ReplyHead): void {
    this.streaming = true;
    this.renewDeadline();
    this.#observer?.open(head);
  }

  received(chunk: Uint8Array): void {
    this.#unconsumed += chunkCost(chunk);
    this.renewDeadline();
    this.#observer?.chunk(chunk);
  }

  consumed(chunk: Uint8Array): void {
    if (this.waitsOnReader) this.renewDeadline();
    this.#unconsumed -= chunkCost(chunk);
    this.#ungranted += chunkCost(chunk);
    if (this.#ungranted < STREAM_WINDOW / 2 || this.settled) return;
    this.holder?.grant?.(this, this.#ungranted);
    this.#ungranted = 0;
  }

  renewDeadline(): void {
    this.deadline = performance.now() + this.timeoutMs;
  }
}
