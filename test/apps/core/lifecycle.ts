import { api, context, deployment, type Handle } from 'troupe-serve';
import { passGate } from './gate.js';

class Vocabulary {
  size() {
    return 42;
  }

  async slowly(gate: string) {
    context().log.info('holding');
    await passGate(gate);
    return 'finished';
  }

  teardown() {
    context().log.info('teardown');
  }
}

class Hooked {
  readonly #hooks: unknown[] = [];

  constructor(private readonly vocabulary: Handle<Vocabulary>) {}

  async setup() {
    this.#hooks.push({ setup: await this.vocabulary.size() });
  }

  reconfigure(userConfig: unknown) {
    this.#hooks.push({ reconfigure: userConfig });
  }

  checkHealth() {
    if (!this.#hooks.includes('checkHealth')) this.#hooks.push('checkHealth');
  }

  teardown() {
    context().log.info('teardown');
  }

  hooks = api(() => this.#hooks);
  environment = api(() => process.env.MODEL_KEY);
  slowly = api(({ gate }: { gate: string }) => this.vocabulary.slowly(gate));
}

export default deployment(Hooked, {
  userConfig: { threshold: 0.5 },
  env: { MODEL_KEY: 'hunter2' },
  healthCheckPeriodMs: 200,
}).bind(deployment(Vocabulary).bind());
