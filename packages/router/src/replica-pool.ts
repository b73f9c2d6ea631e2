import type { Route } from '@troupe/protocol/control/routes';
import type { Transport } from '@troupe/transport/transport';
import { pickForKey, pickOfTwo } from './balance/pick.js';
import { Streak } from './balance/streak.js';
import { type ConnectionEvents, ReplicaConnection } from './replica-connection.js';

/** The connections to one deployment's replicas, and the choice among them. */
export class ReplicaPool {
  readonly #routed = new Map<string, ReplicaConnection>();
  /** No longer routed, and still finishing our calls. */
  readonly #leaving = new Set<ReplicaConnection>();
  /** Kept up to date, so that a choice costs the same among 4 replicas as among 400. */
  readonly #withRoom: ReplicaConnection[] = [];
  readonly #placeWithRoom = new Map<ReplicaConnection, number>();
  /** By method. Only one that has given a result gets an entry, so callers cannot add any. */
  readonly #streaks = new Map<string, Streak<ReplicaConnection>>();
  #cap = 0;

  constructor(
    private readonly transport: Transport,
    private readonly events: ConnectionEvents,
  ) {}

  get connections(): ReplicaConnection[] {
    return [...this.#routed.values(), ...this.#leaving];
  }

  update({ replicas, unrouted, maxOngoingRequests }: Route): void {
    this.#cap = maxOngoingRequests;
    const routed = new Set(replicas);
    const alive = new Set([...replicas, ...unrouted]);
    for (const [id, connection] of this.#routed) {
      if (routed.has(id)) continue;
      this.#routed.delete(id);
      this.#leaving.add(connection);
    }
    for (const connection of this.#leaving) connection.retire(!alive.has(connection.id));
    for (const id of replicas) {
      if (this.#routed.has(id)) continue;
      this.#routed.set(id, new ReplicaConnection(id, this.transport, this.events));
    }
    for (const connection of this.connections) this.refresh(connection);
  }

  /** The slots of replicas that are still being dialled. A call that waits for one is not overload. */
  get roomOnItsWay(): number {
    let room = 0;
    for (const connection of this.#routed.values()) {
      if (connection.state === 'dialling' && connection.responsive) room += this.#cap;
    }
    return room;
  }

  hasRoom(connection: ReplicaConnection): boolean {
    return (
      connection.state === 'open' &&
      !connection.busy &&
      connection.load - connection.followers < this.#cap
    );
  }

  /** Call it after each change of a connection's load or state. */
  refresh(connection: ReplicaConnection): void {
    if (connection.state === 'retired' && connection.load === 0) this.#leaving.delete(connection);
    const place = this.#placeWithRoom.get(connection) ?? -1;
    if (this.hasRoom(connection) === place >= 0) return;
    if (place < 0) {
      this.#placeWithRoom.set(connection, this.#withRoom.push(connection) - 1);
      return;
    }
    this.#placeWithRoom.delete(connection);
    const last = this.#withRoom.pop() as ReplicaConnection;
    if (last === connection) return;
    this.#withRoom[place] = last;
    this.#placeWithRoom.set(last, place);
  }

  /** A call of `method` has given its result, after this long in its replica. */
  timed(method: string, tookMs: number): void {
    if (this.#routed.size < 2) return;
    const streak = this.#streaks.get(method);
    if (streak) streak.record(tookMs);
    else this.#streaks.set(method, new Streak(performance.now()));
  }

  /** A replica with room. */
  pick(method: string, now: number): ReplicaConnection | undefined {
    const streak = this.#streaks.get(method);
    const same = streak?.next(now);
    if (same && this.hasRoom(same) && same.responsive) return same;
    const picked = this.#pickAfresh();
    streak?.begin(picked);
    return picked;
  }

  /** A replica that has gone quiet gets calls only if all the others have too. */
  #pickAfresh(): ReplicaConnection | undefined {
    const picked = pickOfTwo(this.#withRoom, Math.random);
    if (!picked || picked.responsive) return picked;
    const answers = (other: ReplicaConnection): boolean =>
      other.state === 'open' && other.responsive;
    if (!this.connections.some(answers)) return picked;
    return pickOfTwo(this.#withRoom.filter(answers), Math.random);
  }

  /**
   * The key's first choice or, if it may `spill`, its first choice with room. A replica that is still
   * being dialled can be chosen. Otherwise a new router would send all its first keys to whichever
   * replica happened to connect first.
   */
  pickFor(key: string, spill: boolean): ReplicaConnection | undefined {
    return pickForKey(this.#routed.values(), key, (connection) => {
      if (connection.state === 'dialling') return connection.responsive;
      return spill ? this.hasRoom(connection) : connection.state === 'open';
    });
  }
}
