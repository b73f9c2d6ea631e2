import { readGivenUp } from '@troupe/store/jobs/given-up';
import { putBack } from '@troupe/store/jobs/job-moves';
import { entriesOf, holderOf, type JobStore } from '@troupe/store/jobs/job-store';
import type { InstanceHost } from '../instances/instances.js';
import type { BookAccess } from './book-access.js';
import type { RunningAttempts } from './running-attempts.js';

/** A claim whose answer was lost may still take effect, so it is looked for this long after. */
const DOUBT_MS = 30_000;

/** What the store may know of this replica that the replica does not. */
export class Standing {
  /** The controller counts this replica as lost, and would free whatever it claimed. */
  isGivenUp = false;
  #doubtUntil: number | undefined;

  constructor(
    private readonly host: InstanceHost,
    private readonly access: BookAccess,
    private readonly attempts: RunningAttempts,
  ) {}

  /** A claim got no answer. */
  doubt(): void {
    this.#doubtUntil = performance.now() + DOUBT_MS;
  }

  /** No claim may be under way meanwhile. It never rejects. */
  async review(queues: readonly string[]): Promise<void> {
    const { host } = this;
    const look = this.access.use(async ({ store }) => {
      const isGivenUp = (await readGivenUp(await host.store())).includes(host.replicaId);
      if (isGivenUp && !this.isGivenUp) {
        host.log.warn('The controller has lost this node, so it takes no jobs until it is back.');
      }
      this.isGivenUp = isGivenUp;
      if (this.#doubtUntil === undefined) return;
      // Only a whole look ends the doubt: the time may have passed while a job blocked the loop.
      const isLastLook = performance.now() > this.#doubtUntil;
      for (const queue of queues) await this.#putBackStrays(store, queue);
      if (isLastLook) this.#doubtUntil = undefined;
    });
    await look.catch(() => {});
  }

  /** Nobody else would ever free a job that is claimed in this living replica's name. */
  async #putBackStrays(store: JobStore, queue: string): Promise<void> {
    const { running, outcomes } = this.attempts;
    const held = new Set([...running.values()].map(({ entry }) => entry.stamp));
    for (const { from } of outcomes.unsaved.keys()) {
      if (typeof from === 'object') held.add(from.stamp);
    }
    for await (const entry of entriesOf(store, queue, 'running')) {
      const isStray = holderOf(entry) === this.host.replicaId && !held.has(entry.stamp);
      if (isStray) outcomes.save(putBack(entry, Date.now()));
    }
  }
}
