import { decodeState } from '@troupe/protocol/codec/actor-state';
import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import type { KeyFeed, Reader, Version } from './key-feed.js';
import type { KeyFeeds } from './key-feeds.js';

type Step = IteratorResult<unknown>;

/** Calls `end` when a watch has to end, at once if it has to already. Gives what stops listening. */
export type Ending = (end: (reason: unknown) => void) => () => void;

const DONE: Step = Object.freeze({ done: true, value: undefined });

/** Code that takes a value with `next()` and drops the iterator never says that it has stopped. */
const dropped = new FinalizationRegistry<{ feeds: KeyFeeds; key: string }>(({ feeds, key }) =>
  feeds.leave(key),
);

/**
 * One reader's place in a key's feed. It holds nothing until it is first read. It is no generator,
 * because a generator's `return` would wait behind a `next` that may never be answered.
 */
export class Watcher implements AsyncIterableIterator<unknown>, Reader {
  seen = 0;
  readonly #asked: Deferred<Step>[] = [];
  #feed: KeyFeed | undefined;
  #stopListening: (() => void)[] = [];
  #hasEnded = false;
  /** Why it ended, until the reader has been told. */
  #failure: { reason: unknown } | undefined;

  constructor(
    private readonly feeds: KeyFeeds,
    private readonly key: string,
    private readonly endings: readonly Ending[],
  ) {}

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Step> {
    if (!this.#feed && !this.#hasEnded) this.#begin();
    const step = deferred<Step>();
    this.#asked.push(step);
    if (this.#hasEnded) this.#answerAll();
    else if (this.#asked.length === 1) this.#feed?.request(this);
    return step.promise;
  }

  async return(): Promise<Step> {
    this.#end(undefined);
    return DONE;
  }

  take({ number, record }: Version): void {
    this.seen = number;
    try {
      const value = record && decodeState(record);
      this.#asked.shift()?.resolve({ done: false, value });
    } catch (reason) {
      this.#end({ reason });
    }
    if (this.#asked.length > 0) this.#feed?.request(this);
  }

  #begin(): void {
    const { feeds, key } = this;
    this.#feed = feeds.join(key);
    dropped.register(this, { feeds, key }, this);
    for (const listen of this.endings) {
      if (!this.#hasEnded) this.#stopListening.push(listen((reason) => this.#end({ reason })));
    }
  }

  #end(failure: { reason: unknown } | undefined): void {
    this.#hasEnded = true;
    this.#failure = failure;
    for (const stop of this.#stopListening.splice(0)) stop();
    if (this.#feed) {
      dropped.unregister(this);
      this.#feed.withdraw(this);
      this.feeds.leave(this.key);
      this.#feed = undefined;
    }
    this.#answerAll();
  }

  #answerAll(): void {
    for (const step of this.#asked.splice(0)) {
      if (this.#failure) step.reject(this.#failure.reason);
      else step.resolve(DONE);
      this.#failure = undefined;
    }
  }
}
