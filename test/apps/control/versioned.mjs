import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, deployment } from 'troupe-serve';

class Versioned {
  setup() {
    if (process.env.VERSION === 'broken') throw new Error('no weights');
  }

  version = api(() => process.env.VERSION);

  hold = api(async (gate) => {
    while (!existsSync(gate)) await sleep(50);
    return process.env.VERSION;
  });
}

export default deployment(Versioned).bind();
