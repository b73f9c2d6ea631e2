import type { Item } from './item.js';

export interface Candidate<Input> {
  items: Item<Input>[];
  /** Waiting longer would add nothing to it. */
  full: boolean;
}

/** The items that wait for a batch, oldest first. A cancelled one leaves at once. */
export class ItemQueue<Input> {
  /** Each item, with the function that stops watching for its cancellation. */
  readonly #waiting = new Map<Item<Input>, (() => void) | undefined>();
  readonly #onCancelled: () => void;

  constructor(onCancelled: () => void) {
    this.#onCancelled = onCancelled;
  }

  get oldest(): Item<Input> | undefined {
    return this.#waiting.keys().next().value;
  }

  add(item: Item<Input>): void {
    const stopWatching = item.scope?.onCancel((reason) => {
      this.#waiting.delete(item);
      item.fail(reason);
      this.#onCancelled();
    });
    this.#waiting.set(item, stopWatching);
  }

  remove(item: Item<Input>): void {
    this.#waiting.get(item)?.();
    this.#waiting.delete(item);
  }

  /**
   * The oldest items that fit in `limit` units, which stay queued; unwanted ones are dropped on the
   * way. A small item never overtakes a large one, which could otherwise wait for ever. The oldest
   * is taken whatever its size, since a learned limit may be below it.
   */
  candidate(limit: number): Candidate<Input> {
    const items: Item<Input>[] = [];
    let size = 0;
    for (const item of this.#waiting.keys()) {
      if (!item.confirmWanted()) {
        this.remove(item);
        continue;
      }
      const [first] = items;
      // Instances that share one batched function must not get each other's model.
      if (first && item.receiver !== first.receiver) continue;
      if (first && size + item.size > limit) return { items, full: true };
      items.push(item);
      size += item.size;
    }
    return { items, full: size >= limit };
  }
}
