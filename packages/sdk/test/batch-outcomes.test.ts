import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { ServeError } from '@troupe/shared/errors/serve-error';
import fc from 'fast-check';
import { batch } from '../src/batch/batch.js';
import { Caller, gate, outcomes } from './batch-caller.js';

describe("a batch's outcomes", () => {
  it('takes a typed array from a model', async () => {
    const half = batch({}, (inputs: number[]) => Float32Array.from(inputs, (x) => x / 2));
    assert.deepEqual(await Promise.all([1, 2].map(half)), [0.5, 1]);
  });

  it('takes a promise for each input, each with its own outcome', async () => {
    const check = batch({}, (inputs: number[], tasks) =>
      inputs.map(async (input, index) => {
        await turn();
        if (input === 2) throw new Error('two');
        return input === 3 ? tasks[index].discard(404, 'three') : input;
      }),
    );
    assert.deepEqual(await outcomes([1, 2, 3].map(check)), [1, 'two', 404]);
  });

  it('answers a discarded call before the batch ends, with its first discard', async () => {
    const { open, opened } = gate();
    const check = batch({}, async (inputs, [{ discard }]) => {
      discard(422, 'first', { code: 'odd', details: [1] });
      discard(400, 'second');
      await opened;
      return inputs;
    });
    const [discarded, kept] = [1, 2].map(check);
    await assert.rejects(discarded, { status: 422, message: 'first', code: 'odd', details: [1] });
    open();
    assert.equal(await kept, 2);
  });

  for (const [result, told] of [
    [[1], 'an array of 1'],
    [[1, 2, 3], 'an array of 3'],
    ['ab', 'string'],
    [{ length: 2 }, 'object'],
    [undefined, 'undefined'],
  ]) {
    it(`fails a batch of 2 that returns ${told}, and runs the next`, async () => {
      let runs = 0;
      const run = batch({ isolateFailures: true }, (inputs): any => (runs++ ? inputs : result));
      for (const message of await outcomes([1, 2].map(run))) {
        assert.match(message, new RegExp(`must return an array of 2: .* It returned ${told}`));
      }
      assert.equal(await run(3), 3);
    });
  }

  it('is not confused by a function that empties its arguments', async () => {
    const drain = batch({}, (inputs, tasks) => tasks.splice(0).map(() => inputs.shift()));
    assert.deepEqual(await Promise.all([1, 2].map(drain)), [1, 2]);
  });

  it('passes a thrown ServeError on as it is', async () => {
    const busy = batch({}, () => {
      throw new ServeError(503, 'the model is busy');
    });
    assert.deepEqual(await outcomes([1, 2].map(busy)), [503, 503]);
  });

  it('finds one culprit among eight in seven runs', async () => {
    const runs = [];
    const check = batch({ isolateFailures: true }, (inputs: number[]) => {
      runs.push(inputs.join(''));
      if (inputs.includes(3)) throw new Error('three');
      return inputs;
    });
    const results = await outcomes([1, 2, 3, 4, 5, 6, 7, 8].map(check));
    assert.deepEqual(results, [1, 2, 'three', 4, 5, 6, 7, 8]);
    assert.deepEqual(runs, ['12345678', '1234', '12', '34', '3', '4', '5678']);
  });

  it('ignores a discard from a run that has already thrown', async () => {
    let staleTasks;
    const check = batch({ isolateFailures: true }, (inputs, tasks) => {
      for (const task of staleTasks ?? []) task.discard(500, 'left over');
      if (staleTasks) return inputs;
      staleTasks = tasks;
      throw new Error('out of memory');
    });
    assert.deepEqual(await outcomes([1, 2].map(check)), [1, 2]);
  });
});

const turns = async (count: number) => {
  for (let left = count; left > 0; left--) await turn();
};

const scenarios = fc.record({
  options: fc.record({
    maxSize: fc.integer({ min: 1, max: 12 }),
    maxConcurrent: fc.integer({ min: 1, max: 3 }),
    maxWaitMs: fc.constantFrom(0, 0, 1),
    targetDurationMs: fc.constantFrom(undefined, undefined, 1000),
    isolateFailures: fc.boolean(),
  }),
  /** How long a run takes. 0 makes the function sync. */
  runTurns: fc.nat(4),
  requests: fc.array(
    fc.record({
      gapTurns: fc.constantFrom(0, 0, 0, 1, 3),
      size: fc.nat(4),
      fate: fc.constantFrom('answer', 'answer', 'answer', 'answer', 'discard', 'throw'),
      leaves: fc.constantFrom(undefined, undefined, undefined, 'cancel', 'expire'),
      leavesAfterTurns: fc.nat(6),
    }),
    { maxLength: 40, size: 'max' },
  ),
});

describe('a batch under random arrivals, cancels, discards and throws', () => {
  it('gives every request exactly one outcome, its own', async () => {
    const seen = new Set<string>();
    await fc.assert(
      fc.asyncProperty(scenarios, async ({ options, runTurns, requests }) => {
        const callers = requests.map((_, id) => new Caller(`r${id}`));
        // Noted as the runs happen, since an assertion thrown in one would pass for its failure.
        const violations = [];
        const lastRun = new Map<number, { ids: number[]; culprit?: number }>();
        let running = 0;

        const begin = (ids: number[], tasks) => {
          const size = ids.reduce((sum, id) => sum + requests[id].size, 0);
          if (++running > options.maxConcurrent) violations.push('too many at once');
          if (size > options.maxSize || ids.length === 0) violations.push(`size ${size}`);
          const run = { ids, culprit: ids.find((id) => requests[id].fate === 'throw') };
          for (const [index, id] of ids.entries()) {
            const { cancellation, expired, requestId } = callers[id];
            const earlier = lastRun.get(id);
            if (cancellation || expired) violations.push(`${id} ran for nobody`);
            if (tasks[index].requestId !== requestId) violations.push(`${id} has another's task`);
            if (id < ids[index - 1]) violations.push(`${id} is out of order`);
            const mayRerun = options.isolateFailures && requests[id].fate !== 'discard';
            if (earlier && !(mayRerun && earlier.culprit !== undefined)) {
              violations.push(`${id} ran twice`);
            }
            lastRun.set(id, run);
            if (requests[id].fate === 'discard') tasks[index].discard(422, `discarded ${id}`);
          }
          return () => {
            running--;
            if (run.culprit !== undefined) throw new Error(`thrown by ${run.culprit}`);
            return ids.map((id) => `answer ${id}`);
          };
        };
        const serve = batch({ ...options, sizeOf: (id) => requests[id].size }, (ids, tasks) => {
          const end = begin(ids, tasks);
          return runTurns === 0 ? end() : turns(runTurns).then(end);
        });

        const pending = [];
        for (const [id, { gapTurns, leaves, leavesAfterTurns }] of requests.entries()) {
          await turns(gapTurns);
          pending.push(callers[id].run(() => serve(id)).catch((error) => error.message));
          void turns(leavesAfterTurns).then(() => {
            if (leaves === 'cancel') callers[id].cancel();
            if (leaves === 'expire') callers[id].expired = true;
          });
        }

        const results = await Promise.all(pending);
        for (const [id, outcome] of results.entries()) {
          const { size, fate, leaves } = requests[id];
          const run = lastRun.get(id);
          const left = leaves === 'cancel' ? `^r${id} was cancelled$` : leaves && 'deadline passed';
          let expected = `^answer ${id}$`;
          if (size > options.maxSize) expected = `has a size of ${size}`;
          else if (!run) expected = left;
          else if (fate === 'discard') expected = `^discarded ${id}$`;
          else if (run.culprit !== undefined) {
            const awaitedRerun = options.isolateFailures && run.ids.length > 1;
            expected = awaitedRerun ? left : `^thrown by ${run.culprit}$`;
          }
          assert.ok(expected, `request ${id} was wanted, and got "${outcome}"`);
          assert.match(outcome, new RegExp(expected));
          assert.equal(callers[id].listeners.size, 0);
          seen.add(outcome.replace(/\d+/g, ''));
        }
        assert.deepEqual(violations, []);
      }),
      { seed: 3, numRuns: 400 },
    );
    assert.equal(seen.size, 6, `Not every kind of outcome arose: ${[...seen]}`);
  });
});
