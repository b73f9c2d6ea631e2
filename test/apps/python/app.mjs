// Puts model.py under each of Troupe's features.
import { api, batch, context, deployment, io, job, python } from 'troupe-serve';

const floats = io.tensor({ type: 'float32' });
const named = io.fields({ x: floats });

class Tenant {
  async setup() {
    const { key } = context();
    const megabytes = key.startsWith('large') ? 200 : 0;
    this.model = await python('./model.py:Model', { args: [key], kwargs: { megabytes } });
    if (key === 'broken') throw new Error('setup() failed after python()');
  }

  about() {
    return this.model.about();
  }
}

class Tally {
  state = { total: 0 };

  async add(amount) {
    this.model ??= await python('./model.py:Model', { args: [context().key] });
    this.state.total += await this.model.echo(amount);
    return { ...(await this.model.about()), total: this.state.total };
  }
}

export class Front {
  constructor(tenant, tally) {
    Object.assign(this, { tenants: tenant, tallies: tally });
  }

  async setup() {
    this.model = await python('./model.py:Model');
  }

  run = api(([method, ...args]) => this.model[method](...args));
  later = api(job(([method, ...args]) => this.model[method](...args)));
  sizes = api(batch({ maxSize: 4, maxWaitMs: 30_000 }, (texts) => this.model.sizes(texts)));
  notes = api(batch({ maxSize: 4 }, async (texts) => [await this.model.note(texts[0])]));
  double = api({ input: floats, output: floats }, (tensor) => this.model.double(tensor));
  twice = api({ input: named, output: named }, async ({ x }) => ({ x: await this.double(x) }));
  tenant = api((key) => this.tenants.$with({ key }).about());
  tally = api((key) => this.tallies.$with({ key }).add(2));
}

export default deployment(Front, { resources: { gpu: 1 } }).bind(
  deployment(Tenant, { multiplex: { maxPerReplica: 1 } }).bind(),
  deployment(Tally, { actor: { idleTimeoutMs: 200 } }).bind(),
);
