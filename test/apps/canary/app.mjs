// Each answer names the version of every deployment that had a part in it.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, job, ServeError } from 'troupe-serve';

const tensors = io.fields({ version: io.tensor({ type: 'int32' }) });

class Back {
  constructor({ version }) {
    this.version = version;
  }

  reconfigure(config) {
    this.config = config;
  }

  who() {
    return { version: this.version, config: this.config, release: context().release };
  }
}

class Counter {
  state = { count: 0 };

  constructor({ version }) {
    this.version = version;
  }

  add() {
    return { count: ++this.state.count, version: this.version };
  }
}

class Front {
  #calls = 0;

  constructor(args, back, counter) {
    Object.assign(this, { args, back, counter });
    this[`onlyIn${args.version}`] = api(() => args.version);
  }

  setup() {
    if (this.args.broken) throw new Error('the weights are missing');
  }

  who = api(async () => {
    const { version, failsOneIn, slowMs } = this.args;
    if (failsOneIn && ++this.#calls % failsOneIn === 0) throw new ServeError(500, 'On purpose.');
    if (slowMs) await sleep(slowMs);
    return { version, pid: process.pid, release: context().release, back: await this.back?.who() };
  });

  held = api(async ({ until }) => {
    while (!existsSync(until)) await sleep(20);
    return this.args.version;
  });

  version = api(() => this.args.version);
  refuse = api((status) => {
    throw new ServeError(status, 'On purpose.');
  });

  count = api(() => this.counter.$with({ key: 'a' }).add());
  later = api(job(() => this.args.version));
  model = api({ input: tensors, output: tensors }, () => ({
    version: { type: 'int32', dims: [1], data: Int32Array.of(this.args.version) },
  }));

  talk = api({ input: io.stream() }, this.#talk.bind(this));

  async *#talk(messages) {
    for await (const _ of messages) yield `${this.args.version}`;
  }
}

export default function build(args) {
  const back = args.composed ? deployment(Back).bind(args) : undefined;
  const counter = args.counts ? deployment(Counter, { actor: {} }).bind(args) : undefined;
  return deployment(Front).bind(args, back, counter);
}
