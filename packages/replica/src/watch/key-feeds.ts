import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import type { TrackedRead, Tracker } from '@troupe/store/tracking/tracker';
import { KeyFeed } from './key-feed.js';

const RETRY_PERIOD_MS = 250;
/** The tracker outlives the last watch by this long, so that brief watches do not each dial anew. */
const LINGER_MS = 1000;

/** A feed for each key that this process watches, and the one tracker that they share. */
export class KeyFeeds {
  readonly #feeds = new Map<string, KeyFeed>();
  #tracker: Promise<Tracker> | undefined;
  #linger: NodeJS.Timeout | undefined;
  /** All the keys whose reads have failed wait out one pause, and so share the next dial. */
  #pause: Promise<void> | undefined;
  #isFailing = false;

  constructor(
    private readonly store: () => Promise<Store>,
    private readonly log: Logger,
  ) {}

  /** Each call needs one of `leave`. */
  join(key: string): KeyFeed {
    clearTimeout(this.#linger);
    const feed = this.#feeds.get(key) ?? new KeyFeed(() => this.#read(key));
    this.#feeds.set(key, feed);
    feed.watchers++;
    return feed;
  }

  leave(key: string): void {
    const feed = this.#feeds.get(key);
    if (!feed || --feed.watchers > 0) return;
    this.#feeds.delete(key);
    this.#tracker?.then((tracker) => tracker.forget(key)).catch(() => {});
    if (this.#feeds.size > 0) return;
    this.#linger = setTimeout(() => this.#closeTracker(), LINGER_MS).unref();
  }

  async #read(key: string): Promise<TrackedRead | undefined> {
    try {
      this.#tracker ??= this.#openTracker();
      const answer = await (await this.#tracker).read(key);
      this.#isFailing = false;
      return answer;
    } catch (error) {
      if (!this.#isFailing && this.#feeds.has(key)) {
        this.#isFailing = true;
        this.log.warn(`Watches show no change until the store is back. ${messageOf(error)}`);
      }
      this.#pause ??= sleep(RETRY_PERIOD_MS).then(() => {
        this.#pause = undefined;
      });
      await this.#pause;
      return undefined;
    }
  }

  #openTracker(): Promise<Tracker> {
    const opening = this.store().then((store) => store.tracker((key) => this.#markStale(key)));
    opening.catch(() => {
      if (this.#tracker === opening) this.#tracker = undefined;
    });
    return opening;
  }

  #closeTracker(): void {
    this.#tracker?.then((tracker) => tracker.close()).catch(() => {});
    this.#tracker = undefined;
  }

  #markStale(key: string | undefined): void {
    if (key !== undefined) this.#feeds.get(key)?.markStale();
    else for (const feed of this.#feeds.values()) feed.markStale();
  }
}
