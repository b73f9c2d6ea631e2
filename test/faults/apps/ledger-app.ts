// The application of the fault run. Each execution is written to a file, which outlives the replica.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, type Handle, job, ServeError } from 'troupe-serve';
import type { HotCall, HotOutcome, Sight } from '../ledger/hot-audit.js';
import type { JournalCall, Work } from '../ledger/workload.js';

const FOLDER = process.env.LEDGER_FOLDER as string;
const WATCHED_KEYS: string[] = JSON.parse(process.env.LEDGER_KEYS ?? '[]');

function record(stage: string, id: string): void {
  appendFileSync(join(FOLDER, 'executions'), `${stage} ${id} ${process.pid}\n`);
}

async function perform(stage: string, { id, ms }: Work): Promise<string> {
  record(stage, id);
  await sleep(ms);
  return id;
}

async function attempt({ id, ms }: Work): Promise<void> {
  appendFileSync(join(FOLDER, 'attempts'), `${id} ${Date.now()}\n`);
  await sleep(ms);
}

/** Enough retries that no run of faults uses them up. A frozen replica is spared for `timeoutMs`. */
const JOB = { retries: 20, backoffMs: 100, timeoutMs: 10_000, maxConcurrent: 16 };

const BURST_TIMEOUT_MS = 10_000;

const sightOf = (log: readonly string[]): Sight => `${log.length}:${log.at(-1) ?? ''}`;

const ODD_ERRORS = {
  file: () => new ServeError(400, 'x', { details: { file: new File([], 'a') } }),
  status: () => Object.assign(new ServeError(400, 'x'), { status: 999 }),
  text: () => Object.assign(new Error('x'), { message: Object.create(null), stack: Symbol('s') }),
  cycle() {
    const error = new Error('x');
    return Object.assign(error, { cause: error });
  },
};

type Odd = { kind: keyof typeof ODD_ERRORS; nested: boolean };

class Recorded {
  setup() {
    record('start', context().replicaId);
  }
}

class Worker extends Recorded {
  task = job(JOB, attempt);
  longTask = job({ ...JOB, timeoutMs: 45_000 }, attempt);

  work(work: Work) {
    return perform('Worker', work);
  }

  async *count(work: Work) {
    record('Worker', work.id);
    for (let index = 0; index < work.chunks; index++) {
      yield `${work.id}#${index}`;
      await sleep(work.ms);
    }
  }

  hear(key: string, saw: Sight) {
    record(`told:${key}`, saw);
  }

  odd({ kind }: Odd) {
    throw ODD_ERRORS[kind]();
  }

  async hold(round: string) {
    record('hold', round);
    while (!existsSync(join(FOLDER, round))) await sleep(50);
  }
}

class Journal extends Recorded {
  state: string[] = [];

  constructor(private readonly worker: Handle<Worker>) {
    super();
  }

  echo = job(JOB, (id: string) => void this.state.push(`${id}!`));

  /** It awaits no handle, which would make the method slow, and each call wait for a commit. */
  async hot({ id, does, strike }: HotCall): Promise<Sight> {
    const key = context().key as string;
    const saw = sightOf(this.state);
    if (strike) {
      record('struck', key);
      process.kill(process.pid, strike);
      record('woke', key);
    }
    if (does === 'tell')
      this.worker
        .$with({ detached: true })
        .hear(key, saw)
        .catch(() => {});
    else if (does !== 'read') this.state.push(id);
    if (does === 'throw') throw new ServeError(409, saw);
    if (does === 'submit') await this.echo(id);
    return saw;
  }

  note = job(JOB, async (work: Work) => {
    this.state.push(work.id);
    await attempt(work);
  });

  async remind(work: Work) {
    await this.note(work, { delayMs: 10 * work.ms });
  }

  read() {
    return this.state;
  }

  async append({ id, ms, keep, freeze }: JournalCall) {
    const before = this.state;
    record('Journal', id);
    if (freeze) {
      process.kill(process.pid, 'SIGSTOP');
      record('woke', id);
    }
    await sleep(ms);
    this.state = [...before, id].slice(-keep);
    return this.state;
  }
}

class Front extends Recorded {
  constructor(
    private readonly worker: Handle<Worker>,
    private readonly journal: Handle<Journal>,
  ) {
    super();
  }

  override setup() {
    super.setup();
    for (const key of WATCHED_KEYS) void this.#watch(key);
  }

  async #watch(key: string) {
    for await (const state of this.journal.$with({ key }).$watch()) {
      const sighting = JSON.stringify({ pid: process.pid, key, ids: state ?? [] });
      appendFileSync(join(FOLDER, 'sightings'), `${sighting}\n`);
    }
  }

  unary = api((work: Work) => perform('Front', work));
  idempotent = api((work: Work) => perform('Front', work));
  hold = api(({ round }: { round: string }) => this.worker.hold(round));

  odd = api((odd: Odd) =>
    odd.nested ? this.worker.odd(odd) : Promise.reject(ODD_ERRORS[odd.kind]()),
  );

  flood = api(function* ({ id, chunks }: Work) {
    try {
      for (let count = 0; count < chunks; count++) yield Buffer.alloc(1 << 16);
    } finally {
      record('flooded', id);
    }
  });

  composed = api((work: Work) => {
    record('Front', work.id);
    return this.worker.work(work);
  });

  streamed = api(async function* (this: Front, work: Work) {
    record('Front', work.id);
    yield* this.worker.$with({ timeoutMs: work.deadlineMs }).count(work);
  });

  append = api((call: JournalCall) => {
    record('Front', call.id);
    return this.journal.$with({ key: call.key }).append(call);
  });

  async #watchHot(key: string, signal: AbortSignal) {
    for await (const state of this.journal.$with({ key, signal }).$watch()) {
      record(`watched:${key}`, sightOf(state ?? []));
    }
  }

  burst = api(({ key, calls }: { key: string; calls: HotCall[] }) => {
    const watch = new AbortController();
    this.#watchHot(key, watch.signal).catch(() => {});
    const journal = this.journal.$with({ key, timeoutMs: BURST_TIMEOUT_MS });
    const outcomeOf = (call: HotCall): Promise<HotOutcome> =>
      journal.hot(call).then(
        (saw) => ({ status: 200, saw }),
        ({ status, message }) => ({ status, saw: status === 409 ? message : undefined }),
      );
    return Promise.all(calls.map(outcomeOf)).finally(() => watch.abort());
  });

  enqueue = api(async (work: Work) => {
    record('Front', work.id);
    await (work.ms < JOB.timeoutMs ? this.worker.task(work) : this.worker.longTask(work));
    return work.id;
  });

  remind = api(async (call: JournalCall) => {
    record('Front', call.id);
    await this.journal.$with({ key: call.key }).remind(call);
    return call.id;
  });

  read = api((call: JournalCall) => {
    record('Front', call.id);
    return this.journal.$with({ key: call.key }).read();
  });
}

export default function application(args: { deadlineMs: number; slots: number }) {
  const options = {
    replicas: 2,
    maxOngoingRequests: args.slots,
    requestTimeoutMs: args.deadlineMs,
    healthCheckTimeoutMs: 3000,
  };
  const worker = deployment(Worker, options).bind();
  return deployment(Front, { ...options, idempotent: ['idempotent'] }).bind(
    worker,
    deployment(Journal, { ...options, actor: {} }).bind(worker),
  );
}
