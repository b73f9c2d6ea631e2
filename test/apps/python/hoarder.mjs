// Only its Python process grows.
import { api, deployment, python } from 'troupe-serve';

const load = (megabytes) => python('./model.py:Model', { kwargs: { megabytes } });

class Hoarder {
  #models = [];

  constructor(megabytes) {
    this.megabytes = megabytes;
  }

  async setup() {
    this.#models.push(await load(this.megabytes));
  }

  who = api(() => this.#models[0].about());
  keep = api(async (megabytes) => this.#models.push(await load(megabytes)));
}

export default function build({ megabytes }) {
  return deployment(Hoarder, { maxMemoryBytes: 250 * 2 ** 20 }).bind(megabytes);
}
