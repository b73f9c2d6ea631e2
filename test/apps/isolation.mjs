import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, ServeError } from 'troupe-serve';

const never = () => new Promise(() => {});

async function passGate(gate) {
  appendFileSync(`${gate}.reached`, '.');
  while (!existsSync(gate)) await sleep(20, undefined, { signal: context().signal });
}

const ODD_ERRORS = {
  file: () => new ServeError(400, 'x', { details: { file: new File([], 'a') } }),
  status: () => Object.assign(new ServeError(400, 'x'), { status: 999 }),
  text: () => Object.assign(new Error('x'), { message: Object.create(null), stack: Symbol('s') }),
};

class Worker {
  score = batch({}, (inputs) => (inputs.includes('hang') ? never() : inputs));

  async finish(gate) {
    await passGate(gate);
    appendFileSync(`${gate}.finished`, '');
  }
}

class Models {
  run(input) {
    return input === 'hang' ? never() : input;
  }
}

class Counter {
  state = 0;

  add() {
    return ++this.state;
  }
}

class Front {
  constructor(worker, models, counter) {
    Object.assign(this, { worker, models, counter });
  }

  wait = api(({ gate }) => passGate(gate));
  odd = api(({ kind }) => Promise.reject(ODD_ERRORS[kind]()));
  detach = api(({ gate }) => void this.worker.$with({ detached: true }).finish(gate));
  score = api(({ input }) => this.worker.$with({ timeoutMs: 500 }).score(input));
  run = api(({ key, input }) => this.models.$with({ key, timeoutMs: 500 }).run(input));
  add = api(({ key, endless }) =>
    this.counter.$with({ key, ...(endless && { timeoutMs: Infinity, detached: true }) }).add(),
  );
}

const impatient = { healthCheckTimeoutMs: 2000, gracefulShutdownTimeoutMs: 100 };

export default deployment(Front, { gracefulShutdownTimeoutMs: 100 }).bind(
  deployment(Worker, impatient).bind(),
  deployment(Models, { ...impatient, multiplex: { maxPerReplica: 3 } }).bind(),
  deployment(Counter, { actor: {} }).bind(),
);
