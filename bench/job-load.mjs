// The load on a job queue, the same for Troupe and BullMQ. One process both submits and works.
import { setTimeout as sleep } from 'node:timers/promises';

const SUBMITTERS = 64;

export class JobLoad {
  #onStart = () => {};

  /** `submit(queue, delayMs)` resolves once an empty job is stored. */
  constructor(submit) {
    this.submit = submit;
  }

  /** The whole of a job's function. */
  work = () => this.#onStart();

  async fill({ queue, count, delayMs }) {
    let left = count;
    const submitter = async () => {
      while (left-- > 0) await this.submit(queue, delayMs);
    };
    await Promise.all(Array.from({ length: SUBMITTERS }, submitter));
  }

  /** Jobs a second, from the first submission until the last has run. */
  async rate({ queue, count }) {
    const began = performance.now();
    await Promise.all([this.#started(count), this.fill({ queue, count })]);
    return count / ((performance.now() - began) / 1000);
  }

  /** The milliseconds from each of `count` submissions to its start, with nothing else to do. */
  async latencies({ queue, count }) {
    const times = [];
    while (times.length < count) {
      await sleep(10);
      const began = performance.now();
      const started = this.#started(1).then(() => times.push(performance.now() - began));
      await Promise.all([started, this.submit(queue)]);
    }
    return times;
  }

  /** Makes jobs wait from now on. */
  hold() {
    const held = new Promise((resolve) => {
      this.release = resolve;
    });
    this.#onStart = () => held;
  }

  /** Jobs a second over the next `count` of those that wait. The rest wait on. */
  async drainRate({ count }) {
    const began = performance.now();
    const started = this.#started(count, () => this.hold());
    this.release();
    await started;
    return count / ((performance.now() - began) / 1000);
  }

  #started(count, then = () => {}) {
    let left = count;
    return new Promise((resolve) => {
      this.#onStart = () => {
        if (--left === 0) resolve(then());
      };
    });
  }
}
