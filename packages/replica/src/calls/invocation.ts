import { chunkCost, type ReplicaMessage, Say, STREAM_WINDOW } from '@troupe/protocol/call/messages';
import type { Query, ReplyHead } from '@troupe/protocol/call/query';
import { toWireError } from '@troupe/protocol/call/wire-error';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { LinkedQueue, Queueable } from '@troupe/shared/async/linked-queue';
import type { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import type { Link } from '@troupe/transport/transport';
import type { Reply } from '../output/reply.js';
import type { MethodStats } from './method-stats.js';
import { type ScopeHome, WorkScope } from './work-scope.js';

/** One router's link, and its calls that have not ended. */
export interface Session {
  link: Link<ReplicaMessage>;
  invocations: Map<number, Invocation>;
}

/** A query in the hands of a replica, with the means to answer it. */
export class Invocation extends WorkScope implements Queueable<Invocation> {
  queue: LinkedQueue<Invocation> | undefined = undefined;
  ahead: Invocation | undefined = undefined;
  behind: Invocation | undefined = undefined;
  #credit = STREAM_WINDOW;
  #onCredit: (() => void) | undefined;
  #releases: (() => void)[] | undefined;
  #ended = false;

  constructor(
    home: ScopeHome,
    readonly query: Query,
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
  }

  /** Runs one step of the call, under a span of its own while tracing is on. */
  stage<Result>(name: string, work: () => Result): Result | Promise<Awaited<Result>> {
    const span = this.span && tracer?.start(name, { parent: this.span.context });
    if (!span) return work();
    const result = span.run(async () => work()) as Promise<Awaited<Result>>;
    result.then(
      () => span.end(),
      (error: unknown) => span.end(error),
    );
    return result;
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
    if (this.#releases) for (const release of this.#releases.splice(0)) release();
  }

  open({ kind, status, headers }: ReplyHead): void {
    this.session.link.send([Say.open, this.id, kind, status, headers]);
  }

  sendChunk(chunk: Uint8Array): void {
    this.#credit -= chunkCost(chunk);
    this.session.link.send([Say.chunk, this.id], chunk);
  }

  renewDeadline(now: number): void {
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
    super.cancel(cause);
    this.#onCredit?.();
  }

  finish({ head, body }: Reply): void {
    const { link } = this.session;
    if (body instanceof Uint8Array && !this.cancellation) {
      link.send([Say.result, this.id, head.kind, head.status, head.headers], body);
    } else link.send([Say.end, this.id]);
  }

  /** For a cancelled call, whose caller needs only to know that its slot is free. */
  abandon(): void {
    this.session.link.send([Say.end, this.id]);
  }

  async fail(error: ServeError | RemoteError): Promise<void> {
    const failure = toWireError(error);
    let body: Uint8Array;
    try {
      body = await encodeValue(failure);
    } catch (problem) {
      this.context.log.warn(`The details of a ServeError were left out. ${problem}`);
      body = await encodeValue({ ...failure, details: undefined });
    }
    this.session.link.send([Say.error, this.id], body);
  }
}
