import { countedBytes, MAX_STATE_BYTES } from '@troupe/protocol/codec/actor-state';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Counter } from '@troupe/shared/metrics/recorder';
import type { Invocation } from '../../calls/invocation.js';
import type { Reply } from '../../output/reply.js';
import type { Checkout, Unlocker } from '../instances.js';
import { recordOf, type StoredState } from './actor.js';
import { errorFor, keyLost, stateTooLarge } from './actor-errors.js';
import type { Tenure, TenureHome } from './tenure.js';

export const COMMIT_OUTCOMES = [
  'committed',
  'unchanged',
  'refused',
  'fenced',
  'unavailable',
  'unknown',
] as const;

/** What all the transactions of one replica share. */
export interface TransactionHome extends TenureHome {
  commits: Record<(typeof COMMIT_OUTCOMES)[number], Counter>;
}

/**
 * One call as a transaction. It has no answer, good or bad, until all the state that it saw is on
 * disk, and the store has said that the lock stood to its end.
 */
export class Transaction implements Checkout {
  readonly instance: object;
  readonly #startedAt = performance.now();
  /** From then on, the instance may be serving the next call. */
  #hasEnded = false;

  constructor(
    private readonly home: TransactionHome,
    private readonly tenure: Tenure,
    private readonly invocation: Invocation,
  ) {
    this.instance = tenure.actor.instance;
  }

  /**
   * A stream stops when its key is lost. It gets no `content-length`, by which a client would take
   * it for complete before the commit.
   */
  async guard({ head, body }: Reply): Promise<Reply> {
    // The bytes may be part of the state, which the next call can change before they are sent.
    if (body instanceof Uint8Array) return { head, body: Buffer.from(body) };
    await this.tenure.gate?.catch(async (error: unknown) => {
      await body.stop().catch(() => {});
      throw error;
    });
    const headers = head.headers.filter((_, at, all) => all[at - (at % 2)] !== 'content-length');
    const next = async (): Promise<Uint8Array | undefined> => {
      const chunk = await body.next();
      if (chunk && !(await this.tenure.lock.isStillOurs())) throw keyLost(this.home.deployment);
      return chunk;
    };
    return { head: { ...head, headers }, body: { next, stop: () => body.stop() } };
  }

  async commit(unlockWith?: Unlocker): Promise<void> {
    const { tenure } = this;
    const { deployment, commits } = this.home;
    const record = await this.#encode();
    // The store may refuse a call's jobs, and that must fail no other call.
    if (unlockWith) await tenure.pending;
    const isChange = tenure.isChange(record);
    this.#end();
    const committing = tenure.finish(isChange ? { value: record } : undefined, unlockWith);
    this.invocation.passTurn?.();
    const verdict = await committing;
    if (verdict.outcome === 'committed') return commits[isChange ? 'committed' : 'unchanged'].inc();
    const writes = isChange || unlockWith !== undefined;
    commits[verdict.outcome === 'unknown' && !writes ? 'unavailable' : verdict.outcome].inc();
    throw errorFor(deployment, verdict, writes);
  }

  /** An error is an answer too: "not enough money" must not come from an old balance. */
  async rollBack(): Promise<ServeError | undefined> {
    if (this.#hasEnded) return undefined;
    this.tenure.restore();
    this.#end();
    const verdict = await this.tenure.finish();
    if (verdict.outcome === 'committed') return undefined;
    return errorFor(this.home.deployment, verdict, false);
  }

  release(): void {
    if (this.#hasEnded) return;
    this.tenure.restore();
    this.#end();
    this.tenure.abandon();
  }

  #end(): void {
    this.#hasEnded = true;
    this.home.pace.ran(this.invocation, performance.now() - this.#startedAt);
  }

  async #encode(): Promise<StoredState> {
    const { owner, instance } = this.tenure.actor;
    try {
      owner.isolate(instance);
      const record = await recordOf(instance);
      if (!record || record.length <= MAX_STATE_BYTES) return record;
      const bytes = await countedBytes(instance.state, record);
      if (bytes <= MAX_STATE_BYTES) return record;
      throw stateTooLarge(this.home.deployment, bytes);
    } catch (error) {
      this.home.commits.refused.inc();
      throw error;
    }
  }
}
