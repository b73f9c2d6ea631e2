import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment } from 'troupe-serve';

class Cart {
  state = { count: 0 };

  /** With a gate, it logs `Holding` and waits there, after it has made its change. */
  add = api(async ({ gate }) => {
    this.state.count++;
    if (gate) context().log.info('Holding', { gate });
    while (gate && !existsSync(gate)) await sleep(10);
    return this.state.count;
  });

  enrich = api(() => {
    const item = { since: new Date(5), id: 2n ** 70n, photo: new Blob(['hi']) };
    this.state = { byName: new Map([['tea', item]]), last: item, weights: Float32Array.of(0.1) };
  });

  inspect = api(async () => {
    const { byName, last } = this.state;
    return [byName.get('tea') === last, last.since.getTime(), await last.photo.text()];
  });
}

export default deployment(Cart, { actor: {} }).bind();
