import { LinkedQueue, type Queueable } from './linked-queue.js';

/** Lets one item of each key go ahead at a time, in the order in which they came. */
export class KeyLanes<Item extends Queueable<Item>> {
  readonly #lanes = new Map<string, { holder: Item; waiting: LinkedQueue<Item> }>();

  /** True if it is the item's turn. If not, the item waits, and may leave its queue at any time. */
  enter(key: string, item: Item): boolean {
    const lane = this.#lanes.get(key);
    if (lane) lane.waiting.push(item);
    else this.#lanes.set(key, { holder: item, waiting: new LinkedQueue() });
    return !lane;
  }

  /** If it was the item's turn, ends it and returns the item whose turn begins. */
  leave(key: string, item: Item): Item | undefined {
    const lane = this.#lanes.get(key);
    if (lane?.holder !== item) return undefined;
    const next = lane.waiting.shift();
    if (next) lane.holder = next;
    else this.#lanes.delete(key);
    return next;
  }
}
