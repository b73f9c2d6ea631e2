import { jobField } from '@troupe/protocol/jobs/settings';
import { readGivenUp, writeGivenUp } from '@troupe/store/jobs/given-up';
import { SAFETY_POLL_MS } from '@troupe/store/jobs/job-book';
import { fieldOf } from '@troupe/store/jobs/job-record';
import { type Entry, holderOf } from '@troupe/store/jobs/job-store';
import type { Replica } from '../decide/world.js';
import type { KeeperHome } from './job-keeper.js';

/** Time for a replica that lives on to read that it is given up, and to finish its short jobs. */
const NOTICE_MS = SAFETY_POLL_MS + 500;
const MAX_GIVEN_UP = 500;
/** A replica times out its own attempts, unless it is blocked or frozen. It gets this long to. */
const OVERDUE_MS = 3000;

/** `doubtful` means that it is too soon to say. */
export type Fate = 'stands' | 'doubtful' | 'overdue' | 'planned' | 'lost';

/**
 * Says what has become of a claim. Within its `timeoutMs` it lasts as long as its replica, blocked or
 * not, and the agent judges the replica. One of which no agent has word is given up.
 */
export class Holders {
  /** What the store lists, each with the time since when it has. */
  #givenUp: Map<string, number> | undefined;
  /** Gone with no word, and not yet listed in the store. */
  readonly #missing = new Set<string>();
  #takers: Replica[] = [];
  /** When each claim was first seen, by stamp. Its own time is by another machine's clock. */
  #seenAt = new Map<string, number>();
  #seenBefore = new Map<string, number>();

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

  /** Call it before each pass over the claims. Those that a pass does not meet are forgotten. */
  beginPass(): void {
    this.#seenBefore = this.#seenAt;
    this.#seenAt = new Map();
  }

  /** After an outage of the store, an old claim may just have an outcome that is not saved yet. */
  forgetAges(): void {
    this.#seenAt.clear();
  }

  fateOf(entry: Entry): Fate {
    const { fleet, knowsAllAgents } = this.home;
    const id = holderOf(entry);
    const holder = fleet.replicas.get(id);
    if (holder) return this.#isOverdue(entry, holder) ? 'overdue' : 'stands';
    const departure = fleet.departed.get(id);
    const givenUpAt = this.#givenUp?.get(id);
    if (givenUpAt !== undefined) {
      return performance.now() - givenUpAt < NOTICE_MS ? 'doubtful' : (departure ?? 'lost');
    }
    if (!departure && knowsAllAgents()) this.#missing.add(id);
    return departure ?? 'doubtful';
  }

  #isOverdue({ queue, stamp }: Entry, { order }: Replica): boolean {
    const now = performance.now();
    const seenAt = this.#seenBefore.get(stamp) ?? now;
    this.#seenAt.set(stamp, seenAt);
    const settings = jobField(order.spec.jobs, fieldOf(queue).method);
    return settings !== undefined && now - seenAt > settings.timeoutMs + OVERDUE_MS;
  }
}
