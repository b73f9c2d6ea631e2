import { LinkedQueue } from '@troupe/shared/async/linked-queue';
import { flushLinks } from '@troupe/transport/framed-link';
import type { Invocation } from './invocation.js';
import type { MethodStats } from './method-stats.js';

/** A turn that took longer than this for each call in it ran something that blocks. */
const QUICK_CALL_MS = 1;
const MAX_SOLO_CALLS = 1000;

/**
 * Decides when calls start: never more than the cap, and never ahead of a finished reply.
 *
 * Quick calls start together, so that their replies share a frame. A method that has been seen to
 * block gets a loop turn to itself, with replies sent and cancellations read before it.
 */
export class Scheduler {
  readonly waiting = new LinkedQueue<Invocation>();
  running = 0;
  readonly #whenSettled: (() => void)[] = [];
  #startsSinceSettled = 0;
  #turnIsDue = false;
  /** TLS holds a loop turn's second write until the next turn, so the call's reply may not have left. */
  #callJustEnded = false;
  #turnBegan = 0;
  readonly #startedThisTurn: MethodStats[] = [];

  constructor(
    private readonly cap: () => number,
    /** False if it has put the call aside, which then takes no slot. */
    private readonly start: (invocation: Invocation) => boolean,
  ) {}

  add(invocation: Invocation): void {
    this.waiting.push(invocation);
    this.#planTurn();
  }

  finished(): void {
    this.running--;
    this.#callJustEnded = true;
    this.#planTurn();
  }

  /** For work that may block and takes no slot: a batch, or an attempt at a job. */
  whenSettled(callback: () => void): void {
    if (this.#whenSettled.push(callback) === 1) this.#startsSinceSettled = 0;
    this.#planTurn();
  }

  get #canStart(): boolean {
    return this.waiting.size > 0 && this.running < this.cap();
  }

  #planTurn(): void {
    if (this.#turnIsDue || !(this.#canStart || this.#whenSettled.length > 0)) return;
    this.#turnIsDue = true;
    // Three separate callbacks, because Node.js settles pending promises between them. So replies
    // leave before a call starts, and the turn's time includes what its calls do after an `await`.
    setImmediate(flushLinks);
    setImmediate(this.#runTurn);
    setImmediate(this.#endTurn);
  }

  readonly #runTurn = (): void => {
    this.#turnBegan = performance.now();
    // A steady flow of other calls must not keep a batch from ever running.
    const overdue = this.#whenSettled.length > 0 && this.#startsSinceSettled >= this.cap();
    if (overdue || !this.#canStart) {
      if (this.#callJustEnded) return;
      this.#startsSinceSettled = 0;
      this.#whenSettled.shift()?.();
      return;
    }
    const started = this.#startedThisTurn;
    while (this.#canStart) {
      const { stats } = this.waiting.first as Invocation;
      const solo = stats.soloCalls > 0;
      if (solo && (started.length > 0 || this.#callJustEnded)) return;
      if (!this.start(this.waiting.shift() as Invocation)) continue;
      started.push(stats);
      this.running++;
      this.#startsSinceSettled++;
      if (solo) return;
    }
  };

  readonly #endTurn = (): void => {
    const started = this.#startedThisTurn;
    const tookMs = performance.now() - this.#turnBegan;
    const blocked = tookMs > started.length * QUICK_CALL_MS;
    for (const stats of started) {
      const trial = blocked ? Math.min(MAX_SOLO_CALLS, Math.ceil(tookMs)) : 0;
      stats.soloCalls = Math.max(stats.soloCalls - 1, trial);
    }
    started.length = 0;
    flushLinks();
    this.#callJustEnded = false;
    this.#turnIsDue = false;
    this.#planTurn();
  };
}
