import type { Call } from '../call.js';
import type { ReplicaConnection } from '../replica-connection.js';
import { ActorLane } from './actor-lane.js';

/** What the lanes need from their router. */
export interface LaneHome {
  /** The replica that a key's calls go to now. */
  ownerOf(key: string): ReplicaConnection | undefined;
  /** Whether calls of other keys wait for one of the replica's slots. */
  isWanted(connection: ReplicaConnection): boolean;
  send(call: Call, connection: ReplicaConnection, now: number): void;
}

/**
 * Keeps each actor's calls in order through every retry. All that are out at one time are with one
 * replica, which runs them as they came. Calls that are in no lane are passed over.
 */
export class ActorLanes {
  readonly #lanes = new Map<string, ActorLane>();

  constructor(private readonly home: LaneHome) {}

  /** True if the call is to choose a replica. If not, it waits in its lane or has been sent. */
  enter(call: Call): boolean {
    const key = call.query.key as string;
    const lane = this.#lanes.get(key);
    if (!lane) {
      this.#lanes.set(key, new ActorLane(call));
      return true;
    }
    lane.waiting.push(call);
    this.#sendFollowers(key, lane, false);
    return false;
  }

  /** For a call that has gone to the replica that it chose. */
  sent(call: Call, connection: ReplicaConnection, now: number): void {
    const lane = this.#laneOf(call);
    if (!lane || lane.isSeated) return;
    lane.seat(call, connection, now);
    this.#sendFollowers(call.query.key as string, lane, true);
  }

  /** For a call that has come back unrun. Gives the call that is to choose a replica now, if any. */
  takeBack(call: Call): Call | undefined {
    const lane = this.#laneOf(call);
    if (!lane) return call;
    lane.takeBack(call);
    return lane.isSeated ? undefined : lane.nextTurn();
  }

  /** For a call that is done. Gives the call that is to choose a replica now, if any. */
  leave(call: Call): Call | undefined {
    const lane = this.#laneOf(call);
    if (!lane) return undefined;
    const key = call.query.key as string;
    const wasSeated = lane.remove(call, performance.now());
    if (lane.isSeated) {
      if (wasSeated) this.#sendFollowers(key, lane, false);
      return undefined;
    }
    const next = lane.nextTurn();
    if (!next) this.#lanes.delete(key);
    return next;
  }

  #laneOf(call: Call): ActorLane | undefined {
    const { key } = call.query;
    const lane = key === undefined ? undefined : this.#lanes.get(key);
    return lane?.has(call) ? lane : undefined;
  }

  /** While other keys wait for its slot, a key sends one window of calls and then gives it up. */
  #sendFollowers(key: string, lane: ActorLane, slotIsNew: boolean): void {
    if (lane.waiting.size === 0) return;
    const now = performance.now();
    const connection = lane.followTo(now);
    if (connection?.state !== 'open' || (!slotIsNew && this.home.isWanted(connection))) return;
    if (this.home.ownerOf(key) !== connection) return;
    while (lane.followTo(now)) {
      const call = lane.waiting.shift() as Call;
      lane.seat(call, connection, now);
      this.home.send(call, connection, now);
    }
  }
}
