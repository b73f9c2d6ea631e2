import { readGivenUp, writeGivenUp } from '@troupe/store/jobs/given-up';
import { SAFETY_POLL_MS } from '@troupe/store/jobs/job-book';
import type { Replica } from '../decide/world.js';
import type { KeeperHome } from './job-keeper.js';

/** Time for a replica that lives on to read that it is given up, and to finish its short jobs. */
const NOTICE_MS = SAFETY_POLL_MS + 500;
const MAX_GIVEN_UP = 500;

/** `doubtful` means that it is too soon to say. */
export type Fate = 'alive' | 'doubtful' | 'planned' | 'lost';

/**
 * Says what has become of the replica that holds a claim. A claim lasts as long as its replica,
 * however long that blocks, and its agent judges that. With no word from an agent, it is given up.
 */
export class Holders {
  /** What the store lists, each with the time since when it has. */
  #givenUp: Map<string, number> | undefined;
  /** Gone with no word, and not yet listed in the store. */
  readonly #missing = new Set<string>();
  #takers: Replica[] = [];

  constructor(private readonly home: KeeperHome) {}

  /** Brings the store's list of the replicas that are given up into line with the fleet. */
  async review(): Promise<void> {
    const { store, fence, fleet } = this.home;
    for (const { order, report } of this.#takers) {
      const hasVanished = report.state !== 'EXITED' && fleet.departed.get(order.id) === 'lost';
      if (hasVanished) this.#missing.add(order.id);
    }
    this.#takers = [...fleet.replicas.values()].filter(({ order }) => order.spec.jobs);
    this.#givenUp ??= new Map((await readGivenUp(store)).map((id) => [id, performance.now()]));
    const before = this.#givenUp;
    const ids = [...new Set([...before.keys(), ...this.#missing])]
      .filter((id) => !fleet.replicas.has(id))
      .slice(-MAX_GIVEN_UP);
    const isSame = ids.length === before.size && ids.every((id) => before.has(id));
    if (!isSame && !(await writeGivenUp(store, ids, fence))) return;
    this.#givenUp = new Map(ids.map((id) => [id, before.get(id) ?? performance.now()]));
    this.#missing.clear();
  }

  fateOf(id: string): Fate {
    const { fleet, knowsAllAgents } = this.home;
    if (fleet.replicas.has(id)) return 'alive';
    const departure = fleet.departed.get(id);
    const givenUpAt = this.#givenUp?.get(id);
    if (givenUpAt !== undefined) {
      return performance.now() - givenUpAt < NOTICE_MS ? 'doubtful' : (departure ?? 'lost');
    }
    if (!departure && knowsAllAgents()) this.#missing.add(id);
    return departure ?? 'doubtful';
  }
}
