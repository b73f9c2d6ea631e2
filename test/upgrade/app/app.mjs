// Uses only what the last release has. Each reply says which Troupe its replicas were started from.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, ServeError } from 'troupe-serve';
import { everyKindOfValue, spellOut } from './values.mjs';

const digest = (file) => createHash('sha256').update(readFileSync(file)).digest('hex');
const troupe = { script: process.argv[1], digest: digest(process.argv[1]) };

class Counter {
  state = { count: 0 };

  add() {
    return { count: ++this.state.count, troupe };
  }

  keep(values) {
    this.state.values = values;
  }

  read() {
    return this.state;
  }

  echo(values) {
    return { values, troupe };
  }

  refuse() {
    throw new ServeError(409, 'Refused.', { code: 'refused', details: { count: 1 } });
  }

  async *numbers(count) {
    for (let number = 0; number < count; number++) {
      yield number;
      await sleep(50);
    }
  }
}

class Front {
  constructor(counter) {
    this.counter = (key) => counter.$with({ key });
  }

  reconfigure(config) {
    this.config = config;
  }

  plain = api(() => ({ troupe, edition: readFileSync('edition.txt', 'utf8') }));

  echo = api(async ({ key }) => {
    const sent = everyKindOfValue();
    const { values, troupe: callee } = await this.counter(key).echo(sent);
    assert.equal(await spellOut(values), await spellOut(sent));
    return { troupe, callee };
  });

  refuse = api(({ key }) => this.counter(key).refuse());
  add = api(({ key }) => this.counter(key).add());
  keep = api(({ key }) => this.counter(key).keep(everyKindOfValue()));

  read = api(async ({ key }) => {
    const { count, values } = await this.counter(key).read();
    return { count, values: values && (await spellOut(values)) };
  });

  numbers = api(async function* ({ key, count }) {
    for await (const number of this.counter(key).numbers(count)) yield `${number} `;
  });

  say = api(({ text }) => context().log.info(text));

  /** What the release brought besides its code. */
  shipped = api(() => ({
    weights: digest('weights.bin'),
    link: readlinkSync('weights.link'),
    isExecutable: (statSync('tool.sh').mode & 0o100) !== 0,
    config: this.config,
    greeting: process.env.GREETING,
  }));
}

export default deployment(Front).bind(deployment(Counter, { actor: {} }).bind());
