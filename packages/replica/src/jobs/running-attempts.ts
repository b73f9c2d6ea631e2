import {
  type CallerMessage,
  type ReplicaMessage,
  Say,
  toQueryMessage,
} from '@troupe/protocol/call/messages';
import { EMPTY_BODY, type Query } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { Redactor } from '@troupe/shared/log/redactor';
import { type JobBook, SAFETY_POLL_MS } from '@troupe/store/jobs/job-book';
import { failed, failureOf, interrupted, succeeded } from '@troupe/store/jobs/job-moves';
import type { Move } from '@troupe/store/jobs/job-store';
import type { Link, LinkHandlers } from '@troupe/transport/transport';
import type { CallServer } from '../calls/call-server.js';
import type { Invocation } from '../calls/invocation.js';
import type { InstanceHost } from '../instances/instances.js';
import type { Attempt } from './attempt.js';
import type { BookAccess } from './book-access.js';
import { Outcomes, STORE_RETRY_MS } from './outcomes.js';
import { toFailure } from './stored-error.js';

/** One timer serves all attempts, so one that is over sooner costs no watch and no save. */
const SWEEP_PERIOD_MS = 100;
const SWEEPS_PER_POLL = SAFETY_POLL_MS / SWEEP_PERIOD_MS;
const NO_ARGUMENTS = Buffer.from(encodeValue([]) as Uint8Array);

/**
 * Runs attempts, and stores how each ends. To the call server it is one more router, at the end of
 * a link. So an attempt is a call, with a call's deadline, metrics, trace, drain and actor's turn.
 */
export class RunningAttempts {
  /** By the id of their call, for as long as their code runs. */
  readonly running = new Map<number, Attempt>();
  readonly outcomes: Outcomes;
  readonly #server: LinkHandlers<CallerMessage>;
  #lastId = 0;
  #sweeps = 0;
  #sweeper: NodeJS.Timeout | undefined;

  readonly #link: Link<ReplicaMessage> = {
    send: (message, body = EMPTY_BODY) => {
      this.#ended(message, body as Uint8Array);
      return 0;
    },
    // A drain has run out of time.
    close: () => {
      for (const attempt of this.running.values()) {
        this.#settle(attempt, interrupted(attempt.entry, Date.now()));
      }
    },
    abort: () => {},
    peerCan: () => true,
    silentMs: 0,
    unsentBytes: 0,
  };

  constructor(
    private readonly host: InstanceHost,
    server: CallServer,
    private readonly access: BookAccess,
    private readonly redactor: Redactor,
    private readonly onRoom: () => void,
  ) {
    this.outcomes = new Outcomes(access, onRoom);
    this.#server = server.accept(this.#link, { takesSlots: false });
  }

  of({ session, id }: Invocation): Attempt | undefined {
    return session.link === this.#link ? this.running.get(id) : undefined;
  }

  start(attempt: Attempt): void {
    const { method, record, settings } = attempt;
    const { requestId, trace, locals, rootPath, key } = record;
    const inherited = { requestId, trace, locals, rootPath, key };
    const query: Query = {
      origin: 'handle',
      method,
      headers: '',
      body: NO_ARGUMENTS,
      ...inherited,
    };
    const id = ++this.#lastId;
    this.running.set(id, attempt);
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_PERIOD_MS).unref();
    const { timeoutMs } = settings;
    this.#server.message(toQueryMessage(query, id, timeoutMs, timeoutMs), query.body);
  }

  /** Whether the store still has the attempt's claim. */
  async isStillOurs({ entry }: Attempt): Promise<boolean> {
    const stored = await this.access.use((book) => book.store.find(entry.id));
    return stored?.stamp === entry.stamp;
  }

  #ended([say, id]: ReplicaMessage, body: Uint8Array): void {
    const attempt = this.running.get(id);
    if (!attempt) return;
    const { entry, result, wasInterrupted } = attempt;
    const now = Date.now();
    this.running.delete(id);
    if (say === Say.result) {
      // An actor's success was stored with its state.
      this.#settle(
        attempt,
        this.host.spec.actor ? undefined : succeeded(entry, result as Uint8Array, now),
      );
    } else if (say === Say.error && !wasInterrupted) {
      this.#settle(attempt, failed(entry, toFailure(body, this.redactor), now, Math.random()));
    } else this.#settle(attempt, interrupted(entry, now, wasInterrupted ? STORE_RETRY_MS : 0));
    this.onRoom();
  }

  #settle(attempt: Attempt, move: Move | undefined): void {
    if (attempt.isSettled) return;
    attempt.isSettled = true;
    attempt.stopWatching?.();
    if (move) this.outcomes.save(move);
  }

  #sweep(): void {
    const now = performance.now();
    const polls = ++this.#sweeps % SWEEPS_PER_POLL === 0;
    for (const [id, attempt] of this.running) {
      if (attempt.isSettled) continue;
      if (now - attempt.startedAt >= attempt.settings.timeoutMs) this.#timeOut(id, attempt);
      else this.#keepInTouch(id, attempt, polls);
    }
    if (this.running.size > 0) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }

  /** The job is settled now, and not when its code returns, which it may never do. */
  #timeOut(id: number, attempt: Attempt): void {
    const { entry, method, settings, record } = attempt;
    const message = `${this.host.deployment}.${method} took more than its timeoutMs (${settings.timeoutMs}).`;
    this.host.log.warn(message, { requestId: record.requestId, job: entry.id });
    this.#settle(attempt, failed(entry, failureOf(504, message), Date.now(), Math.random()));
    this.#server.message([Say.cancel, id, 'timeout'], EMPTY_BODY);
  }

  /** Saves the attempt's progress, and stops it if its job has been cancelled or given to another. */
  #keepInTouch(id: number, attempt: Attempt, polls: boolean): void {
    const check = (): void => void this.#stopIfUnwanted(id, attempt).catch(() => {});
    // An attempt begins with a claim, so the book is open.
    const { store } = this.access.opened as JobBook;
    attempt.stopWatching ??= store.watch(attempt.entry.id, check);
    void attempt.saveProgress(store);
    if (polls) check();
  }

  async #stopIfUnwanted(id: number, attempt: Attempt): Promise<void> {
    if ((await this.isStillOurs(attempt)) || attempt.isSettled) return;
    this.#settle(attempt, undefined);
    // With a result, it may be the attempt's own commit that has moved the job.
    if (!attempt.result) this.#server.message([Say.cancel, id, 'abort'], EMPTY_BODY);
  }
}
