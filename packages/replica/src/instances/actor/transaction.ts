import { countedBytes, MAX_STATE_BYTES } from '@troupe/protocol/codec/actor-state';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Counter } from '@troupe/shared/metrics/recorder';
import type { Reply } from '../../output/reply.js';
import type { Checkout, Unlocker } from '../instances.js';
import { type Actor, recordOf, type StoredState, sameState } from './actor.js';
import type { ActorCache } from './actor-cache.js';
import { commitUnknown, keyLost, stateTooLarge, storeFailed } from './actor-errors.js';
import { type KeyLock, mayHaveApplied } from './key-lock.js';

export const COMMIT_OUTCOMES = [
  'committed',
  'unchanged',
  'refused',
  'fenced',
  'unavailable',
  'unknown',
] as const;

/** What all the transactions of one replica share. */
export interface TransactionHome {
  deployment: string;
  cache: ActorCache;
  commits: Record<(typeof COMMIT_OUTCOMES)[number], Counter>;
}

/** One call as a transaction. It has no answer, good or bad, unless its lock stood to the end. */
export class Transaction implements Checkout {
  readonly instance: object;
  #locked = true;
  /** What `release` must do with the instance. */
  #ending: 'restore' | 'keep' | 'evict' = 'restore';

  constructor(
    private readonly home: TransactionHome,
    private readonly actor: Actor,
    private readonly lock: KeyLock,
  ) {
    this.instance = actor.instance;
  }

  /**
   * A stream stops when its key is lost. It gets no `content-length`, by which a client would take
   * it for complete before the commit.
   */
  guard(reply: Reply): Reply {
    const { head, body } = reply;
    if (body instanceof Uint8Array) return reply;
    const headers = head.headers.filter((_, at, all) => all[at - (at % 2)] !== 'content-length');
    const next = async (): Promise<Uint8Array | undefined> => {
      const chunk = await body.next();
      if (chunk && !(await this.lock.isStillOurs())) throw keyLost(this.home.deployment);
      return chunk;
    };
    return { head: { ...head, headers }, body: { next, stop: () => body.stop() } };
  }

  async commit(unlockWith?: Unlocker): Promise<void> {
    const { actor } = this;
    const { deployment, commits } = this.home;
    const record = await this.#encode();
    const changed = actor.unsaved || !sameState(record, actor.baseline);
    this.#locked = false;
    let held: boolean;
    try {
      held = await this.lock.free(changed ? { value: record } : undefined, unlockWith);
    } catch (error) {
      if (error instanceof ServeError) {
        commits.refused.inc();
        throw error;
      }
      const unknown = (changed || unlockWith !== undefined) && mayHaveApplied(error);
      if (unknown) this.#ending = 'evict';
      commits[unknown ? 'unknown' : 'unavailable'].inc();
      throw unknown ? commitUnknown(deployment) : storeFailed(deployment, error);
    }
    if (!held) {
      this.#ending = 'evict';
      commits.fenced.inc();
      throw keyLost(deployment);
    }
    commits[changed ? 'committed' : 'unchanged'].inc();
    // After a deletion, only a new instance has what the initializer and `setup()` give.
    this.#ending = changed && record === undefined ? 'evict' : 'keep';
    if (changed) actor.committed(record);
  }

  /** An error is an answer too: "not enough money" must not come from an old balance. */
  async rollBack(): Promise<ServeError | undefined> {
    if (!this.#locked) return undefined;
    this.#locked = false;
    const { deployment } = this.home;
    return await this.lock.free().then(
      (held) => (held ? undefined : keyLost(deployment)),
      (error: unknown) => storeFailed(deployment, error),
    );
  }

  release(): void {
    const { actor } = this;
    const { cache } = this.home;
    if (this.#locked) void this.rollBack();
    try {
      if (this.#ending === 'restore') actor.restore();
    } catch {
      // The instance is frozen, `state` is a setter that threw, or it holds another key's object.
      this.#ending = 'evict';
    }
    if (this.#ending === 'evict') void cache.evict(actor);
    else cache.checkIn(actor);
  }

  async #encode(): Promise<StoredState> {
    try {
      this.actor.owner.isolate(this.instance);
      const record = await recordOf(this.instance);
      if (!record || record.length <= MAX_STATE_BYTES) return record;
      const bytes = await countedBytes(this.actor.instance.state, record);
      if (bytes <= MAX_STATE_BYTES) return record;
      throw stateTooLarge(this.home.deployment, bytes);
    } catch (error) {
      this.home.commits.refused.inc();
      throw error;
    }
  }
}
