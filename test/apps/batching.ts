import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, type Handle } from 'troupe-serve';
import * as z from 'zod';

const POLL_MS = 5;

/** A `maxWaitMs` that never ends, so that a test decides what a batch holds by filling it. */
const untilFull = (maxSize: number) => ({ maxSize, maxWaitMs: 3_600_000 });

class Model {
  blocking = batch({ maxSize: 8 }, (inputs: { blockUntilFile?: string }[], tasks) => {
    const file = inputs[0]!.blockUntilFile;
    const nothing = new Int32Array(new SharedArrayBuffer(4));
    if (file) writeFileSync(`${file}.blocked`, '');
    while (file && !existsSync(file)) Atomics.wait(nothing, 0, 0, POLL_MS);
    return tasks.map(() => inputs.length);
  });

  identify = batch(untilFull(6), (_inputs: null[], tasks) =>
    tasks.map(({ requestId }) => ({ requestId, size: tasks.length })),
  );

  double(input: number) {
    return input * 2;
  }
}

class Batches {
  factor = 10;

  constructor(readonly model: Handle<Model>) {}

  scale = api(
    { input: z.number() },
    batch(untilFull(7), function (this: Batches, inputs: number[]) {
      return inputs.map((input) => input * this.factor);
    }),
  );

  identify = api(() => this.model.identify(null));

  misbehave = api(
    batch(untilFull(2), (modes: string[]): any => {
      if (modes[0] === 'throw') throw new Error('the dummy secret');
      return { few: [1], many: [1, 2, 3], none: undefined, well: modes }[modes[0]!];
    }),
  );

  positive = api(
    batch(untilFull(4), (inputs: number[], tasks) =>
      inputs.map((input, index) => (input < 0 ? tasks[index]!.discard(422, 'negative') : input)),
    ),
  );

  isolated = api(
    batch({ ...untilFull(4), isolateFailures: true }, (inputs: number[]) => {
      if (inputs.includes(13)) throw new Error('unlucky');
      return inputs;
    }),
  );

  rows = api(
    batch({ maxSize: 32, sizeOf: ({ rows }) => rows.length }, (inputs: { rows: unknown[] }[]) =>
      inputs.map(() => inputs.map(({ rows }) => rows.length)),
    ),
  );

  rowsInOrder = api((counts: number[]) =>
    Promise.all(
      counts.map((count) => this.rows({ rows: Array(count) }).catch((error) => error.status)),
    ),
  );

  /** Runs until half of its requests are aborted, and then calls a handle. */
  outlast = api(
    batch(untilFull(4), async (inputs: number[], tasks) => {
      context().log.info('outlast started');
      while (tasks.filter(({ signal }) => signal.aborted).length < 2) await sleep(POLL_MS);
      return Promise.all(inputs.map((input) => this.model.double(input)));
    }),
  );

  pair = api(batch(untilFull(2), (inputs: string[]) => inputs.map(() => inputs)));

  blocking = api((input: { blockUntilFile?: string }) => {
    const result = this.model.blocking(input);
    context().log.info('sent to the model');
    return result;
  });
}

export default deployment(Batches).bind(deployment(Model).bind());
