import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, type Handle } from 'troupe-serve';

class Model {
  readonly id = Math.random();
  key?: string;

  setup() {
    this.key = context().key;
    if (this.key.startsWith('file:') && !existsSync(this.key.slice(5))) {
      throw new Error('the weights are missing');
    }
  }

  teardown() {
    context().log.info('Torn down', { key: context().key });
  }

  async who(gate?: string) {
    while (gate && !existsSync(gate)) await sleep(10);
    return { key: this.key, instance: this.id, replica: context().replicaId };
  }

  tag = batch({ maxSize: 2, maxWaitMs: 50 }, (inputs: string[]) =>
    inputs.map(() => ({ key: context().key, inputs })),
  );
}

class Front {
  constructor(private readonly model: Handle<Model>) {}

  who = api(({ key, gate }) => this.model.$with({ key }).who(gate));
  tag = api((keys: string[]) => Promise.all(keys.map((key) => this.model.$with({ key }).tag(key))));
}

const options = { replicas: 2, maxOngoingRequests: 4, multiplex: { maxPerReplica: 3 } };
export default deployment(Front, { replicas: 2 }).bind(deployment(Model, options).bind());
