import { messageOf } from '@troupe/shared/errors/thrown';
import type { Link, Listener, Transport } from '@troupe/transport/transport';
import type { JobStore } from './jobs/job-store.js';
import type { JobOperation } from './jobs/served-jobs.js';
import { JobsSession, ServedJobs } from './jobs/served-jobs.js';
import { StallWatch } from './stall-watch.js';
import {
  type Claim,
  type KeyPage,
  type LockResult,
  type Store,
  StoreFull,
  StoreUnavailable,
} from './store.js';
import {
  servedTracker,
  type TrackingOperation,
  TrackingSession,
} from './tracking/served-tracker.js';
import type { OnStale, Tracker } from './tracking/tracker.js';

const ADDRESS = 'store';
/** Longer than for Redis: the serving process may also be a busy proxy. */
const ANSWER_TIMEOUT_MS = 5000;

type Operation =
  | { kind: 'keys'; prefix: string }
  | { kind: 'page'; prefix: string; cursor: string | undefined }
  | { kind: 'write'; key: string; fence: Claim | undefined }
  | { kind: 'lock'; claim: Claim; ttlMs: number; stealFrom: string | undefined }
  | { kind: 'unlock'; claim: Claim; changes: boolean }
  | TrackingOperation
  | JobOperation;

// Values travel as the body. `hasValue` tells an empty one from none.
type Question = { id: number; operation: Operation; hasValue: boolean };
type Answer =
  | { id: number; result: unknown; hasValue: boolean }
  | { id: number; error: string; maybeApplied: boolean; isFull?: boolean }
  /** News for `JobStore.watch`, which answers no question. */
  | { id?: undefined; topic: string }
  /** A notice for a `Tracker`. */
  | { id?: undefined; stale: string | undefined };

type Value = Uint8Array | undefined;
type Outcome = { result?: unknown; value?: Value };

async function perform(
  store: Store,
  { jobs, tracking }: { jobs: JobsSession; tracking: TrackingSession },
  operation: Operation,
  value: Value,
): Promise<Outcome> {
  switch (operation.kind) {
    case 'jobs':
    case 'watch':
      return { value: await jobs.perform(operation, value) };
    case 'get':
      if (operation.track) return await tracking.perform(operation);
      return { value: await store.get(operation.key) };
    case 'forget':
      return await tracking.perform(operation);
    case 'keys':
      return { result: await store.keys(operation.prefix) };
    case 'page':
      return { result: await store.page(operation.prefix, operation.cursor) };
    case 'write':
      return { result: await store.write(operation.key, value, operation.fence) };
    case 'lock': {
      const lock = await store.lock(operation.claim, operation.ttlMs, operation.stealFrom);
      return { result: lock.holder, value: lock.value };
    }
    case 'unlock': {
      const change = operation.changes ? { value } : undefined;
      return { result: await store.unlock(operation.claim, change) };
    }
    default: {
      // A newer process may ask for more. Silence would make it hang up on its other questions.
      const { kind } = operation as { kind: unknown };
      const message = `The controller's Troupe is too old for the store operation "${kind}".`;
      throw new StoreUnavailable(message, false);
    }
  }
}

/** Offers `store` to the cluster's other processes. Closing the listener cuts them off. */
export async function serveStore(transport: Transport, store: Store): Promise<Listener> {
  const links = new Set<Link<Answer>>();
  const listener = await transport.listen<Question, Answer>(ADDRESS, (link) => {
    links.add(link);
    const jobs = new JobsSession(
      () => store.jobs(),
      (topic) => link.send({ topic }),
    );
    const tracking = new TrackingSession(() => store.tracker((stale) => link.send({ stale })));
    const sessions = { jobs, tracking };
    return {
      message({ id, operation, hasValue }, body) {
        perform(store, sessions, operation, hasValue ? body : undefined).then(
          ({ result, value }) => link.send({ id, result, hasValue: value !== undefined }, value),
          (error: unknown) => {
            const maybeApplied = !(error instanceof StoreUnavailable) || error.maybeApplied;
            const isFull = error instanceof StoreFull;
            link.send({ id, error: messageOf(error), maybeApplied, isFull });
          },
        );
      },
      closed() {
        links.delete(link);
        jobs.close();
        tracking.close();
      },
    };
  });
  return {
    async close() {
      await listener.close();
      for (const link of links) link.close();
      links.clear();
    },
  };
}

interface Waiter {
  frame: number;
  bytes: number;
  resolve(outcome: Outcome): void;
  reject(error: StoreUnavailable): void;
}

/** The client of `serveStore`. It dials on first use, and again after each loss. */
export class ServedStore implements Store {
  readonly #waiters = new Map<number, Waiter>();
  readonly #watch: StallWatch;
  #link: Link<Question> | undefined;
  #jobs: ServedJobs | undefined;
  /** Set if this client is a tracker's own. */
  #onStale: OnStale | undefined;
  #nextId = 0;
  #closed = false;

  constructor(
    private readonly transport: Transport,
    answerTimeoutMs = ANSWER_TIMEOUT_MS,
  ) {
    this.#watch = new StallWatch(answerTimeoutMs, () => this.#hangUp('it does not answer'));
  }

  async get(key: string): Promise<Value> {
    return (await this.#ask({ kind: 'get', key })).value;
  }

  async keys(prefix: string): Promise<string[]> {
    return (await this.#ask({ kind: 'keys', prefix })).result as string[];
  }

  async page(prefix: string, cursor?: string): Promise<KeyPage> {
    return (await this.#ask({ kind: 'page', prefix, cursor })).result as KeyPage;
  }

  async write(key: string, value: Value, fence?: Claim): Promise<boolean> {
    return (await this.#ask({ kind: 'write', key, fence }, value)).result as boolean;
  }

  async lock(claim: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const { result, value } = await this.#ask({ kind: 'lock', claim, ttlMs, stealFrom });
    return { holder: result as string, value };
  }

  /** On lmdb this is a fenced write, which a controller of any release serves. */
  save(claim: Claim, value: Value): Promise<boolean> {
    return this.write(claim.key, value, claim);
  }

  async unlock(claim: Claim, change?: { value: Value }): Promise<boolean> {
    const operation = { kind: 'unlock', claim, changes: change !== undefined } as const;
    return (await this.#ask(operation, change?.value)).result as boolean;
  }

  async jobs(): Promise<JobStore> {
    this.#jobs ??= new ServedJobs(async (...question) => (await this.#ask(...question)).value);
    return this.#jobs;
  }

  async tracker(onStale: OnStale): Promise<Tracker> {
    const own = new ServedStore(this.transport);
    own.#onStale = onStale;
    return servedTracker(
      (operation) => own.#ask(operation),
      () => void own.close(),
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#hangUp('this process is stopping');
  }

  #ask(operation: Operation, value?: Value): Promise<Outcome> {
    if (this.#closed) return Promise.reject(new StoreUnavailable('The store is closed.', false));
    this.#link ??= this.transport.connect<Answer, Question>(ADDRESS, {
      opened: () => this.#jobs?.renewWatches(),
      message: (answer, body) => this.#receive(answer, body),
      closed: (firstUndelivered) => this.#lose('no controller serves it', firstUndelivered),
      expecting: () => this.#waiters.size > 0 || this.#onStale !== undefined,
    });
    const id = this.#nextId++;
    const frame = this.#link.send({ id, operation, hasValue: value !== undefined }, value);
    const bytes = value?.length ?? 0;
    this.#watch.asked(bytes);
    return new Promise((resolve, reject) => {
      this.#waiters.set(id, { frame, bytes, resolve, reject });
    });
  }

  #receive(answer: Answer, body: Uint8Array): void {
    if ('stale' in answer) return void this.#onStale?.(answer.stale);
    if (answer.id === undefined) return void this.#jobs?.topics.notify(answer.topic);
    const waiter = this.#waiters.get(answer.id);
    if (!waiter) return;
    this.#waiters.delete(answer.id);
    this.#watch.settled(waiter.bytes);
    if ('error' in answer) {
      const { error, maybeApplied, isFull } = answer;
      waiter.reject(isFull ? new StoreFull(error) : new StoreUnavailable(error, maybeApplied));
    } else {
      const value = answer.hasValue ? Buffer.from(body) : undefined;
      waiter.resolve({ result: answer.result, value });
    }
  }

  #hangUp(reason: string): void {
    this.#link?.close();
    this.#lose(reason, Number.POSITIVE_INFINITY);
  }

  #lose(reason: string, firstUndelivered: number): void {
    this.#link = undefined;
    const message = `The embedded store cannot be reached: ${reason}.`;
    for (const { frame, bytes, reject } of this.#waiters.values()) {
      this.#watch.settled(bytes);
      reject(new StoreUnavailable(message, frame < firstUndelivered));
    }
    this.#waiters.clear();
    this.#onStale?.();
  }
}
