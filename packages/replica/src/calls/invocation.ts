import type { Detachable } from '@troupe/protocol/call/messages';
import {
  chunkCost,
  type ReplicaMessage,
  Say,
  STREAM_WINDOW,
  toHeadMessage,
} from '@troupe/protocol/call/messages';
import type { Query, ReplyHead } from '@troupe/protocol/call/query';
import type { Middleware } from '@troupe/sdk/middleware';
import type { LinkedQueue, Queueable } from '@troupe/shared/async/linked-queue';
import { type Span, tracer } from '@troupe/shared/tracing/tracer';
import type { Link } from '@troupe/transport/transport';
import { Inputs } from '../input/stream/inputs.js';
import type { Reply } from '../output/reply.js';
import { headersForError } from '../output/response-headers.js';
import { encodeTimeout } from './call-errors.js';
import type { MethodStats } from './method-stats.js';
import { type ScopeHome, WorkScope } from './work-scope.js';

/** One router's link, and its calls that have not ended. */
export interface Session {
  link: Link<ReplicaMessage>;
  invocations: Map<number, Invocation>;
  /** Calls that may not start until the link has sent more of its earlier replies. */
  heldBack: LinkedQueue<Invocation>;
  /** False for the attempts of jobs, which have a limit of their own and must not crowd out calls. */
  takesSlots: boolean;
}

/** A query in the hands of a replica, with the means to answer it. */
export class Invocation extends WorkScope implements Queueable<Invocation> {
  queue: LinkedQueue<Invocation> | undefined = undefined;
  ahead: Invocation | undefined = undefined;
  behind: Invocation | undefined = undefined;
  /** Its reply is a stream that has begun. */
  streaming = false;
  /** When a detached call lost its caller, by `performance.now()`. */
  orphanedAt: number | undefined = undefined;
  readonly inputs: Inputs | undefined;
  /** Only an actor's call has it. Frees its slot and its key's turn, before it is answered. */
  passTurn: (() => void) | undefined = undefined;
  #credit = STREAM_WINDOW;
  #timedOutHere = false;
  #onCredit: (() => void) | undefined;
  #releases: (() => void)[] | undefined;
  #ended = false;

  constructor(
    home: ScopeHome,
    readonly query: Query & Detachable,
    readonly stats: MethodStats,
    readonly session: Session,
    readonly id: number,
    deadline: number,
    /** How far each chunk of a stream moves the deadline. */
    readonly timeoutMs: number,
    private readonly onDeadline: (deadline: number) => void,
  ) {
    super(home, query, deadline);
    this.heldActors = query.heldActors;
    this.inputs = query.inputs && new Inputs(this, query.inputs);
  }

  override get endless(): boolean {
    return this.deadline === Number.POSITIVE_INFINITY;
  }

  /** With no deadline for the whole, each step may still take only so long. */
  override stepDeadline(now: number): number {
    return this.endless ? now + this.timeoutMs : this.deadline;
  }

  streamWasRead(): void {
    if (!this.#ended && !this.cancellation) this.inputs?.readElsewhere();
  }

  /** Only the application's own handle calls skip it. */
  get middleware(): readonly Middleware[] | undefined {
    return this.query.origin === 'handle' ? undefined : this.home.middleware;
  }

  get signal(): AbortSignal {
    return this.context.signal;
  }

  /**
   * Runs one step of the call, under a span of its own while tracing is on. It takes the step's
   * arguments, so that a call makes no closures.
   */
  stage<Args extends unknown[], Result>(
    name: string,
    work: (...args: Args) => Result,
    ...args: Args
  ): Result | Promise<Awaited<Result>> {
    const span = this.span && tracer?.start(name, { parent: this.span.context });
    return span ? runUnder(span, work, ...args) : work(...args);
  }

  /** Calls `release` once, when the call's work has really ended: at once if it already has. */
  onEnd(release: () => void): void {
    if (this.#ended) release();
    else if (this.#releases) this.#releases.push(release);
    else this.#releases = [release];
  }

  /** The work is over, whatever its outcome. */
  end(): void {
    this.#ended = true;
    this.inputs?.break(new Error('The call has ended, and the rest of its input with it.'));
    if (this.#releases) for (const release of this.#releases.splice(0)) release();
  }

  open(head: ReplyHead): void {
    this.streaming = true;
    this.session.link.send(toHeadMessage(Say.open, this.id, head));
  }

  sendChunk(chunk: Uint8Array): void {
    this.#credit -= chunkCost(chunk);
    this.session.link.send([Say.chunk, this.id], chunk);
  }

  renewDeadline(now: number): void {
    if (this.endless) return;
    this.deadline = now + this.timeoutMs;
    this.onDeadline(this.deadline);
  }

  get hasCredit(): boolean {
    return this.#credit > 0;
  }

  /** Resolves when the reader has caught up, or the call is cancelled. */
  async waitForCredit(): Promise<void> {
    while (!this.hasCredit && !this.cancellation) {
      await new Promise<void>((resolve) => {
        this.#onCredit = resolve;
      });
    }
  }

  grant(credit: number): void {
    this.#credit += credit;
    this.#onCredit?.();
  }

  override cancel(cause: 'timeout' | 'abort'): void {
    // From here on it may be found to hang, like any call.
    if (this.endless) this.deadline = this.stepDeadline(performance.now());
    super.cancel(cause);
    if (this.cancellation) this.inputs?.break(this.cancellation);
    this.#onCredit?.();
  }

  /** Cancels a call whose router has not done so, because it is gone or frozen. */
  timeOut(): void {
    this.#timedOutHere = true;
    this.cancel('timeout');
  }

  /** With nobody left to read, a detached stream runs on and its chunks are dropped. */
  orphan(): void {
    this.orphanedAt = performance.now();
    this.inputs?.cutOff();
    this.grant(Number.POSITIVE_INFINITY);
  }

  finish({ head, body }: Reply, tookMs: number): void {
    const { link } = this.session;
    if (this.cancellation) this.abandon();
    else if (body instanceof Uint8Array) {
      link.send(toHeadMessage(Say.result, this.id, head, Math.ceil(tookMs * 1000)), body);
    } else link.send([Say.end, this.id]);
  }

  /** Ends a cancelled call. A router that did not cancel it must not take that for success. */
  abandon(): void {
    if (this.#timedOutHere) this.fail(encodeTimeout(this.context.deployment));
    else this.session.link.send([Say.end, this.id]);
  }

  fail(encodedError: Uint8Array): void {
    const { id, session } = this;
    const headers = headersForError(this);
    session.link.send(headers ? [Say.error, id, headers] : [Say.error, id], encodedError);
  }
}

function runUnder<Args extends unknown[], Result>(
  span: Span,
  work: (...args: Args) => Result,
  ...args: Args
): Promise<Awaited<Result>> {
  const result = span.run(async () => work(...args)) as Promise<Awaited<Result>>;
  result.then(
    () => span.end(),
    (error: unknown) => span.end(error),
  );
  return result;
}
