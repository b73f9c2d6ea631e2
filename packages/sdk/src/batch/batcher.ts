import { hostOf } from './host.js';
import type { Item } from './item.js';
import { LearnedSize } from './learned-size.js';
import type { BatchSettings } from './options.js';
import { ItemQueue } from './queue.js';
import { type BatchJob, runBatch } from './run.js';

/**
 * Decides when a batch is sealed: as late as possible, which is when the function is free to run
 * it. So a lone request does not wait, and all that arrived during one batch go into the next.
 */
export class Batcher<Input> {
  readonly #settings: BatchSettings<Input>;
  readonly #job: BatchJob<Input>;
  readonly #learned: LearnedSize | undefined;
  readonly #queue = new ItemQueue<Input>(() => this.#requestSeal());
  #running = 0;
  #sealRequested = false;
  #holdTimer: NodeJS.Timeout | undefined;

  constructor(settings: BatchSettings<Input>, batched: object, run: BatchJob<Input>['run']) {
    const { targetDurationMs, maxSize, isolateFailures } = settings;
    this.#settings = settings;
    if (targetDurationMs) this.#learned = new LearnedSize(targetDurationMs, maxSize);
    this.#job = { batched, run, isolateFailures, onTiming: (each) => this.#learned?.record(each) };
  }

  add(item: Item<Input>): void {
    if (!item.confirmWanted()) return;
    this.#queue.add(item);
    this.#requestSeal();
  }

  #requestSeal(): void {
    if (this.#sealRequested || this.#running >= this.#settings.maxConcurrent) return;
    clearTimeout(this.#holdTimer);
    const { oldest } = this.#queue;
    if (!oldest) return;
    this.#sealRequested = true;
    hostOf([oldest]).whenSettled(() => this.#seal());
  }

  #seal(): void {
    this.#sealRequested = false;
    const { items, full } = this.#queue.candidate(this.#learned?.limit ?? this.#settings.maxSize);
    const [oldest] = items;
    if (!oldest) return;
    const holdMs = oldest.arrivedAt + this.#settings.maxWaitMs - performance.now();
    if (!full && holdMs > 0) {
      this.#holdTimer = setTimeout(() => this.#requestSeal(), Math.ceil(holdMs));
      return;
    }
    for (const item of items) this.#queue.remove(item);
    this.#running++;
    void runBatch(this.#job, items).then(() => {
      this.#running--;
      this.#requestSeal();
    });
    this.#requestSeal();
  }
}
