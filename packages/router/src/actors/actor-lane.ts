import { bodyLength } from '@troupe/protocol/call/query';
import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import type { Call } from '../call.js';
import type { ReplicaConnection } from '../replica-connection.js';

/**
 * Calls that are with a replica are lost with it, and those that wait in the router are not. So a
 * key sends ahead only as many as come back within this time, and a slow key sends none.
 */
const QUICK_MS = 250;
const MAX_WINDOW = 64;
/** These two bound what a replica holds for one router beyond its slots: 16 MiB. */
const MAX_FOLLOWERS = 256;
const MAX_FOLLOWER_BYTES = 64 * 1024;

/**
 * One router's calls to one actor, in order. The first chooses a replica. Others may follow it
 * there before it is answered, so that the replica can commit them together.
 */
export class ActorLane {
  readonly waiting = new LinkedQueue<Call>();
  /** The calls whose turn has come, oldest first, and when each that is with the replica left. */
  readonly #out = new Map<Call, number | undefined>();
  /** How many of them are with the replica. Together they take one of its slots. */
  #seated = 0;
  #connection: ReplicaConnection | undefined;
  #window = 1;

  constructor(first: Call) {
    this.#out.set(first, undefined);
  }

  get isSeated(): boolean {
    return this.#seated > 0;
  }

  /** Where the next call could follow the others now, if anywhere. */
  followTo(now: number): ReplicaConnection | undefined {
    const next = this.waiting.first;
    const connection = this.#connection;
    if (!next || !connection || this.#seated >= this.#window) return undefined;
    const [oldest, sentAt = now] = this.#out.entries().next().value as [Call, number | undefined];
    // A replica may refuse a large call as busy, and one behind it would then run first.
    const mayFollow =
      now - sentAt < QUICK_MS &&
      next.deadline > now &&
      isSmall(oldest) &&
      isSmall(next) &&
      connection.followers < MAX_FOLLOWERS &&
      connection.peerCan('actor-queue');
    return mayFollow ? connection : undefined;
  }

  has(call: Call): boolean {
    return this.#out.has(call);
  }

  seat(call: Call, connection: ReplicaConnection, now: number): void {
    this.#out.set(call, now);
    this.#connection = connection;
    if (this.#seated++ > 0) connection.followers++;
  }

  /** The call has come back unrun. It keeps its place, and none follows until all are back. */
  takeBack(call: Call): void {
    this.#out.set(call, undefined);
    this.#unseat();
    this.#window = 1;
  }

  /** True if the call was with the replica. */
  remove(call: Call, now: number): boolean {
    const sentAt = this.#out.get(call);
    this.#out.delete(call);
    if (sentAt === undefined) return false;
    this.#unseat();
    const isQuick = now - sentAt < QUICK_MS && this.#out.size === this.#seated;
    this.#window = isQuick ? Math.min(MAX_WINDOW, this.#window + 1) : 1;
    return true;
  }

  /** For when no call is with the replica. Gives the turn to the oldest, if there is one. */
  nextTurn(): Call | undefined {
    for (const call of [...this.#out.keys()].reverse()) this.waiting.unshift(call);
    this.#out.clear();
    const next = this.waiting.shift();
    if (next) this.#out.set(next, undefined);
    return next;
  }

  #unseat(): void {
    if (--this.#seated > 0) (this.#connection as ReplicaConnection).followers--;
    else this.#connection = undefined;
  }
}

function isSmall({ query, inputs }: Call): boolean {
  return !inputs && bodyLength(query) <= MAX_FOLLOWER_BYTES;
}
