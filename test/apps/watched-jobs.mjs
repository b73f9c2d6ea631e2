// Jobs for an operator to find. They report and throw whatever text they are given.
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, job } from 'troupe-serve';

/** It fails its first attempt if it has an `error`, and runs until cancelled if it has `progress`. */
async function act({ error, progress }, run) {
  if (error && run.attempt === 1) throw new Error(error);
  if (!progress) return;
  run.progress(progress);
  while (!context().signal.aborted) await sleep(20);
}

class Cart {
  remind = job({ retries: 0 }, act);
}

class Films {
  constructor(carts) {
    this.carts = carts;
  }

  render = api(job({ retries: 0 }, act));
  remind = api(({ key, order, delayMs }) => this.carts.$with({ key }).remind(order, { delayMs }));
}

export default deployment(Films).bind(deployment(Cart, { actor: {} }).bind());
