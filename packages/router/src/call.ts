import { type InputForm, PROGRESS_PERIOD_MS } from '@troupe/protocol/call/input-stream';
import type { CallerMessage } from '@troupe/protocol/call/messages';
import { chunkCost, READER_PATIENCE_MS, Say, STREAM_WINDOW } from '@troupe/protocol/call/messages';
import type { OutgoingQuery, ReplyHead } from '@troupe/protocol/call/query';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import type { LinkedQueue, Queueable } from '@troupe/shared/async/linked-queue';
import type { Span } from '@troupe/shared/tracing/tracer';
import type { InputWriter } from './input/input-writer.js';

/** Gets `result`, or `open`, chunks and `end`; or `fail` at any point. Nothing after a cancel. */
export interface CallObserver {
  /** Comes just before `result`, `open`, `fail` or a socket's start, with the headers to add. */
  addHeaders?(headers: string[]): void;
  result(head: ReplyHead, body: Uint8Array): void;
  open(head: ReplyHead): void;
  /** Pass each chunk to `call.consumed` when it has been used, or the producer pauses. */
  chunk(bytes: Uint8Array): void;
  end(): void;
  /**
   * A `ServeError`, or an error that a client must not see. It also gets whatever one of the methods
   * above throws.
   */
  fail(error: Error): void;
  /**
   * Nothing holds the query's bytes any more. Comes exactly once for a call that was submitted or
   * cancelled: after a cancel too, and perhaps long after a timeout.
   */
  freed?(): void;
}

const ignore = (): void => {};
const NOBODY: CallObserver = {
  result: ignore,
  open: ignore,
  chunk: ignore,
  end: ignore,
  fail: ignore,
};
const NO_QUERY: OutgoingQuery = {
  origin: 'handle',
  method: '',
  requestId: '',
  headers: '',
  body: EMPTY_BODY,
};

/** A call's slot at a replica: its id on the link, and the frame that carried it. */
export interface Seat {
  connection: { tell(message: CallerMessage, body?: Uint8Array): void };
  id: number;
  frame: number;
}

/**
 * ```
 * new ─▶ waiting ◀─▶ running ─▶ streaming ─▶ done
 *                       └───────────┴─▶ abandoned ─▶ done
 * ```
 * Any state may lead straight to `done`. A call returns to `waiting` only if its replica refused or
 * lost it. It is `streaming` once its reply or its input has begun to flow, and is then never run
 * again. An `abandoned` call has had its outcome, and holds its slot until the work really ends.
 */
export type CallState = 'new' | 'waiting' | 'running' | 'streaming' | 'abandoned' | 'done';

export type CancelCause = 'timeout' | 'abort';

/** One query, from the moment that it is made to its one outcome. Only its router changes it. */
export class Call implements Queueable<Call> {
  queue: LinkedQueue<Call> | undefined = undefined;
  ahead: Call | undefined = undefined;
  behind: Call | undefined = undefined;

  state: CallState = 'new';
  /** Set once it is submitted. */
  router: { cancel(call: Call, cause: CancelCause): void } | undefined = undefined;
  /** Set while it is `running`, `streaming` or `abandoned`. */
  seat: Seat | undefined = undefined;
  /** The replica that it was last sent to. */
  replica: string | undefined = undefined;
  /** The replicas that were lost while they may have been running it. */
  losses = 0;
  queueSpan: Span | undefined = undefined;
  inputs: InputWriter[] | undefined = undefined;
  #unconsumed = 0;
  #ungranted = 0;
  #readAt = 0;

  constructor(
    public query: OutgoingQuery,
    /** How long a stream may keep its reader waiting. */
    readonly timeoutMs: number,
    public observer: CallObserver,
    /** By `performance.now()`. */
    public deadline: number = performance.now() + timeoutMs,
  ) {}

  /** Whether it has had its outcome, though its replica may still be at work. */
  get settled(): boolean {
    return this.state === 'abandoned' || this.state === 'done';
  }

  cancel(cause: CancelCause = 'abort'): void {
    if (this.router) this.router.cancel(this, cause);
    else if (this.state === 'new') {
      this.state = 'done';
      this.stopInputs();
      this.observer.freed?.();
    }
  }

  /**
   * For a call that is done. V8 keeps a busy Map's discarded tables, and so its finished calls, until
   * a full collection. If those still led to their requests, a proxy would lose a fifth of its rate.
   */
  letGo(): void {
    this.query = NO_QUERY;
    this.observer = NOBODY;
  }

  /** Call it before the call is submitted. An `endless` call has no deadline once it is accepted. */
  addInput(input: InputWriter, form: InputForm, endless: boolean): void {
    input.call = this;
    this.inputs = [...(this.inputs ?? []), input];
    const forms = this.query.inputs?.forms ?? [];
    this.query.inputs = { forms: [...forms, [input.place, form]], endless };
  }

  /** An item has been sent, or the handler has taken some. */
  inputProgressed(): void {
    if (this.query.inputs?.endless) return;
    this.deadline = performance.now() + this.timeoutMs + PROGRESS_PERIOD_MS;
  }

  stopInputs(): void {
    if (this.inputs) for (const input of this.inputs) input.stop();
  }

  /** A stream has begun, or has brought a chunk that is now the reader's to consume. */
  progressed(chunk?: Uint8Array): void {
    const now = performance.now();
    if (this.#unconsumed === 0) this.#readAt = now;
    if (chunk) this.#unconsumed += chunkCost(chunk);
    this.deadline = now + this.timeoutMs;
  }

  consumed(chunk: Uint8Array): void {
    if (this.#waitsOnReader) {
      this.#readAt = performance.now();
      this.deadline = this.#readAt + this.timeoutMs;
    }
    this.#unconsumed -= chunkCost(chunk);
    this.#ungranted += chunkCost(chunk);
    if (this.#ungranted < STREAM_WINDOW / 2 || this.state !== 'streaming') return;
    this.seat?.connection.tell([Say.credit, this.seat.id, this.#ungranted]);
    this.#ungranted = 0;
  }

  /**
   * When it times out. A stream's clock stands still while its reader is the one that is behind. A
   * proxy's send timeout bounds that wait for a client, and `READER_PATIENCE_MS` for a handle.
   */
  dueAt(now: number): number {
    if (this.state === 'streaming' && this.query.inputs?.endless) return Number.POSITIVE_INFINITY;
    if (!this.#waitsOnReader) return this.deadline;
    const renewed = now + this.timeoutMs;
    if (this.query.origin !== 'handle') return renewed;
    return Math.min(renewed, this.#readAt + Math.max(READER_PATIENCE_MS, this.timeoutMs));
  }

  get #waitsOnReader(): boolean {
    return this.#unconsumed + this.#ungranted >= STREAM_WINDOW;
  }
}
