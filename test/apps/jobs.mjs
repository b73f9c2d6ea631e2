// Jobs whose input says what they are to do. Each attempt logs that it began.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, io, job, jobs, ServeError } from 'troupe-serve';

async function act(order = {}, run) {
  const { log, signal, requestId, locals, headers, key } = context();
  log.info('attempt', { job: run.id, attempt: run.attempt, worker: process.pid });
  if (order.progress) run.progress(order.progress);
  while (order.gate && !existsSync(order.gate) && (order.deaf || !signal.aborted)) await sleep(10);
  if (signal.aborted) log.info('aborted', { job: run.id, reason: signal.reason.message });
  if (order.crash) process.kill(process.pid, 'SIGKILL');
  if (order.refuse) throw new ServeError(order.refuse, 'No.', { code: 'no', details: { n: 1 } });
  if (run.attempt <= order.failures) throw new Error(`broke ${process.env.API_KEY}`);
  if (order.bytes) return new Uint8Array(order.bytes);
  const { attempt } = run;
  return { say: order.say, attempt, requestId, locals, headers: [...headers], key };
}

/** A schema with a default, so that a test can see whether it was applied. */
const Count = {
  '~standard': {
    version: 1,
    vendor: 'test',
    validate: ({ n = 1 } = {}) =>
      typeof n === 'number'
        ? { value: { n } }
        : { issues: [{ message: 'No number', path: ['n'] }] },
  },
};

class Idle {
  work = job(act);
}

class Cart {
  state = { entries: [], reminder: undefined };

  note = job({ backoffMs: 10 }, async (order, run) => {
    this.state.entries.push(order.say);
    if (order.again > 0) await this.remind({ order: { ...order, again: order.again - 1 } });
    return act(order, run);
  });

  async remind({ order, delayMs, idempotencyKey, thenThrow, thenWait, gate }) {
    while (gate && !existsSync(gate)) await sleep(10);
    if (this.state.reminder) await jobs.cancel(this.state.reminder);
    const { id } = await this.note(order, { delayMs, idempotencyKey });
    this.state.reminder = id;
    if (thenWait) await jobs.result(id);
    if (thenThrow) throw new ServeError(400, id);
    return id;
  }

  entries() {
    return this.state.entries;
  }
}

class Front {
  constructor(idle, carts) {
    Object.assign(this, { idle, carts });
  }

  work = api(job({ retries: 2, backoffMs: 10, maxConcurrent: 4 }, act));
  brief = api(job({ retries: 1, backoffMs: 10, timeoutMs: 200, maxQueued: 2, keepMs: 1500 }, act));
  count = api(
    { input: Count },
    job(({ n }) => n + 1),
  );
  upload = api(
    { input: io.fields({ file: io.file() }) },
    job(({ file }) => file.text()),
  );
  hidden = job(() => new Date(0));

  sizes = batch({ maxSize: 8 }, (inputs) => inputs.map(() => inputs.length));
  batched = job({ maxConcurrent: 8 }, (input) => this.sizes(input));

  submit = api(({ field, input, options }) => this[field](input, options));
  toIdle = api((order) => this.idle.work(order));
  resultOf = api(async (id) => ({ result: await jobs.result(id) }));
  jobOf = api((id) => jobs.get(id));
  cart = api(({ key, method, args = [] }) => this.carts.$with({ key })[method](...args));
}

function signIn(call, next) {
  const user = call.headers.get('x-user') ?? 'ada';
  if (user === 'nobody') throw new ServeError(401, 'Sign in.');
  call.locals.user = user;
  return next();
}

const autoscaling = { minReplicas: 0, maxReplicas: 1, windowMs: 1000, downscaleDelayMs: 0 };
export default deployment(Front, { middleware: [signIn], env: { API_KEY: 'dummy-key-123' } }).bind(
  deployment(Idle, { autoscaling }).bind(),
  deployment(Cart, { actor: {} }).bind(),
);
