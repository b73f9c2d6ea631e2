// Jobs whose input says what they are to do. Each step goes to a file, which outlives the replica.
import { appendFileSync, existsSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, job, jobs, ServeError } from 'troupe-serve';

function blockUntil(path) {
  while (!existsSync(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
}

async function waitFor(path, signal) {
  while (!existsSync(path) && !signal?.aborted) await sleep(10);
}

export default function application({ events, version, shape, without }) {
  const note = (name, fields) =>
    appendFileSync(events, `${JSON.stringify({ name, pid: process.pid, version, ...fields })}\n`);

  /** `onlyFirst` spares later attempts the gate. A `deaf` attempt ignores its signal. */
  async function act({ gate, blocks, deaf, onlyFirst, progress } = {}, run) {
    const { id, attempt } = run;
    const { signal, key } = context();
    note('began', { id, attempt });
    signal.addEventListener('abort', () => note('aborted', { id, attempt }));
    if (progress) run.progress({ attempt });
    if (gate && !(onlyFirst && attempt > 1)) {
      if (blocks) blockUntil(gate);
      else await waitFor(gate, deaf ? undefined : signal);
    }
    run.progress({ attempt, done: true });
    note('returned', { id, attempt });
    return { attempt, version, key };
  }

  /** Hangs up on the store between the next claim of `lossy` and its answer, once `gate` opens. */
  function loseClaim(from, gate) {
    const { write } = Socket.prototype;
    Socket.prototype.write = function (chunk, ...rest) {
      const text = Buffer.from(chunk).toString('latin1');
      if (Date.now() >= from && text.includes('take') && text.includes('/lossy')) {
        Socket.prototype.write = write;
        const hangUp = () => {
          blockUntil(gate);
          this.destroy();
        };
        // Two ticks, since the first sends what has been written.
        process.nextTick(() => process.nextTick(hangUp));
      }
      return write.call(this, chunk, ...rest);
    };
  }

  class Mailer {
    send = job(act);
  }

  class Tally {
    state = { ids: [] };

    constructor(mailer) {
      this.mailer = mailer;
    }

    teardown() {
      note('evicted', { id: context().key });
    }

    add = api(
      job({ backoffMs: 10 }, function (order, run) {
        this.state.ids.push(run.id);
        return act(order, run);
      }),
    );

    ids = api(() => this.state.ids);

    /** Submits to itself or to `mailer`, `count` times, and gives the ids unless it `forgets`. */
    plan = api(async ({ order, options, count = 1, toMailer, forgets, thenThrow }) => {
      const submit = () => (toMailer ? this.mailer.send(order, options) : this.add(order, options));
      const pending = Array.from({ length: count }, submit);
      this.state.plans = (this.state.plans ?? 0) + 1;
      if (forgets) return this.state.plans;
      const ids = (await Promise.all(pending)).map(({ id }) => id);
      if (thenThrow) throw new ServeError(400, ids[0]);
      return ids;
    });
  }

  class Front {
    constructor(tally) {
      this.tally = tally;
      if (without) delete this[without];
    }

    work = api(job({ backoffMs: 10 }, act));
    once = api(job({ retries: 0, maxConcurrent: 2 }, act));
    brief = api(job({ retries: 1, backoffMs: 10, timeoutMs: 1000, maxConcurrent: 2 }, act));
    fleeting = api(job({ keepMs: 0, maxConcurrent: 8 }, act));
    lossy = api(job({ retries: 0 }, act));
    parent = api(
      job({ retries: 1, backoffMs: 10 }, async (order, run) => {
        await act(order, run);
        return await jobs.result((await this.work()).id);
      }),
    );

    submit = api(({ field, order, options }) => this[field](order, options));
    actor = api(({ key, method, args }) => this.tally.$with({ key })[method](...args));
    lose = api((gate) => {
      const at = Date.now() + 300;
      loseClaim(at, gate);
      return this.lossy({}, { at });
    });
  }

  class Model {
    work = api(job(act));
  }

  class Counter {
    state = 0;
    add = api(() => ++this.state);
  }

  const tally = (mailer) => deployment(Tally, { actor: { idleTimeoutMs: 500 } }).bind(mailer);
  const shapes = {
    front: () => deployment(Front).bind(),
    both: () => deployment(Front).bind(tally()),
    actor: () => tally(deployment(Mailer).bind()),
    multiplex: () => deployment(Model, { multiplex: {} }).bind(),
    function: () => deployment(api(job(act)), { name: 'Act' }).bind(),
    jobless: () => deployment(Counter, { actor: {} }).bind(),
  };
  return shapes[shape]();
}
