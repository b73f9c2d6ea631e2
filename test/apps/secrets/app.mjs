// Front calls an actor, and each has a secret that it is careless with.
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { api, deployment } from 'troupe-serve';

class Vault {
  state = { count: 0 };

  /** Slow enough that a caller in a loop always has a call running, and uses little CPU. */
  async add() {
    await sleep(40);
    return { count: ++this.state.count, pem: process.env.PEM, pid: process.pid };
  }

  fail() {
    throw new Error(`Cannot sign with ${process.env.PEM}`);
  }
}

class Front {
  constructor(vault) {
    this.vault = vault.$with({ key: 'only' });
    this.key = process.env.KEY;
    if (!this.key) throw new Error('KEY is not set.');
  }

  setup() {
    if (this.key.includes('revoked')) throw new Error(`The service refused ${this.key}`);
  }

  add = api(async () => ({ key: this.key, vault: await this.vault.add(), pid: process.pid }));

  spill = api(async () => {
    const { pem } = await this.vault.add();
    for (const secret of [this.key, pem]) {
      console.log(`plain ${secret}`);
      console.error(inspect({ secret }));
      process.stdout.write(`${JSON.stringify({ body: JSON.stringify({ secret }) })}\n`);
      console.log(`https://example.com/?key=${encodeURIComponent(secret)}`);
    }
    console.log(process.env);
    await this.vault.fail().catch((error) => console.error(error));
    throw new Error(`spilled ${this.key}`);
  });

  crash = api(() => {
    process.stderr.write(`last words ${this.key}\n`, () => process.exit(1));
    return new Promise(() => {});
  });
}

export default deployment(Front, { env: { KEY: { fromEnv: 'SERVICE_KEY' } } }).bind(
  deployment(Vault, { actor: {} }).bind(),
);
