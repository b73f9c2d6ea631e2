// An application that misbehaves on request, and writes down what its replicas do.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, deployment, type Handle } from 'troupe-serve';

export interface ProbeArguments {
  /** Where events are written, and flags are looked for. */
  folder: string;
  version: string;
  /** Whether there is a `Back` behind `Front`. */
  composed: boolean;
}

class Back {
  protected config: unknown;

  constructor(protected readonly args: ProbeArguments) {}

  setup() {
    if (this.args.version === 'broken' || this.flagged('no-start')) {
      throw new Error('the weights are missing');
    }
    this.record('ready');
  }

  reconfigure(config: unknown) {
    this.config = config;
  }

  checkHealth() {
    if (this.flagged(`sick-${process.pid}`)) throw new Error('the device is gone');
  }

  teardown() {
    this.record('gone');
  }

  /** Returns once the test raises the flag of that name. */
  async until(flag: string) {
    this.record(flag);
    while (!this.flagged(flag)) await sleep(25);
    return process.pid;
  }

  identify() {
    return { pid: process.pid, version: this.args.version, config: this.config };
  }

  protected flagged(name: string): boolean {
    return existsSync(join(this.args.folder, name));
  }

  protected record(name: string): void {
    const event = { name, ...this.identify(), gpus: process.env.CUDA_VISIBLE_DEVICES };
    appendFileSync(join(this.args.folder, 'events'), `${JSON.stringify(event)}\n`);
  }
}

class Front extends Back {
  constructor(
    args: ProbeArguments,
    private readonly back?: Handle<Back>,
  ) {
    super(args);
  }

  who = api(async () => {
    await sleep(100);
    return { ...this.identify(), back: await this.back?.identify() };
  });

  hold = api(({ flag }: { flag: string }) => (this.back ?? this).until(flag));
  holdIdempotent = api(({ flag }: { flag: string }) => this.until(flag));

  /** Blocks the event loop, as a busy loop would, without taking a core from other tests. */
  block = api(({ ms = Number.POSITIVE_INFINITY }: { ms?: number }) => {
    this.record('blocking');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    return process.pid;
  });

  numbers = api(async function* ({ count, padding }: { count: number; padding: number }) {
    for (let number = 0; number < count; number++) {
      yield { number, padding: ' '.repeat(padding) };
      await sleep(10);
    }
  });
}

export default function application(args: ProbeArguments) {
  const back = args.composed ? deployment(Back).bind(args) : undefined;
  return deployment(Front, { idempotent: ['holdIdempotent'] }).bind(args, back);
}
