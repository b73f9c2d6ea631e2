import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { batch } from '../src/batch/batch.js';
import { markOf } from '../src/marks.js';
import { currentScope } from '../src/scope.js';
import { Caller, gate, outcomes } from './batch-caller.js';

const HOUR_MS = 3_600_000;

/** A batched identity function that notes its batches, and ends them once `held` resolves. */
function recording(options, held?: Promise<void>) {
  const batches: unknown[][] = [];
  const echo = batch(options, async (inputs) => {
    batches.push(inputs);
    await held;
    return inputs;
  });
  return { echo, batches };
}

describe('sealing a batch', () => {
  it('runs a lone call at once, and all that arrive meanwhile together', async () => {
    const { open, opened } = gate();
    const { echo, batches } = recording({ maxSize: 3 }, opened);
    const calls = [];
    for (const input of [1, 2, 3, 4, 5]) {
      calls.push(echo(input));
      await turn();
    }
    assert.deepEqual(batches, [[1]]);
    open();
    assert.deepEqual(await Promise.all(calls), [1, 2, 3, 4, 5]);
    assert.deepEqual(batches, [[1], [2, 3, 4], [5]]);
  });

  it('counts units, keeps order, and refuses an input that no batch can hold', async () => {
    const { echo, batches } = recording({ sizeOf: (rows) => rows });
    assert.deepEqual(await outcomes([20, 20, 50, 12, 0, 1].map(echo)), [20, 20, 413, 12, 0, 1]);
    assert.deepEqual(batches, [[20], [20, 12, 0], [1]]);
  });

  it('fails only the call whose size cannot be told', async () => {
    const { echo } = recording({ sizeOf: (input) => input.rows });
    const [missing, thrown, negative, good] = await outcomes(
      [{}, null, { rows: -1 }, { rows: 1 }].map(echo),
    );
    assert.match(missing, /sizeOf must return a number, 0 or more, not undefined/);
    assert.match(thrown, /Cannot read properties of null/);
    assert.match(negative, /not -1/);
    assert.deepEqual(good, { rows: 1 });
  });

  it('holds a batch under maxWaitMs until it is full', async () => {
    const { echo, batches } = recording({ maxSize: 2, maxWaitMs: HOUR_MS });
    const first = echo(1);
    await turn();
    await turn();
    await Promise.all([first, echo(2)]);
    assert.deepEqual(batches, [[1, 2]]);
  });

  it('holds the oldest call for maxWaitMs, however many keep arriving', async () => {
    const { echo, batches } = recording({ maxSize: 1e9, maxWaitMs: 20 });
    const startedAt = performance.now();
    const calls = [];
    while (batches.length === 0) {
      calls.push(echo(0));
      await turn();
    }
    assert.ok(performance.now() - startedAt >= 20);
    await Promise.all(calls);
  });

  it('runs up to maxConcurrent batches at once', async () => {
    const { open, opened } = gate();
    const { echo, batches } = recording({ maxSize: 1, maxConcurrent: 2 }, opened);
    const calls = [1, 2, 3].map(echo);
    for (let turns = 0; turns < 5; turns++) await turn();
    assert.deepEqual(batches, [[1], [2]]);
    open();
    assert.deepEqual(await Promise.all(calls), [1, 2, 3]);
  });

  it('drops cancelled and expired calls first, and fills their places', async () => {
    const { echo, batches } = recording({ maxSize: 2 });
    const callers = ['a', 'b', 'c', 'd'].map((id) => new Caller(id));
    const calls = callers.map((caller) => caller.run(() => echo(caller.requestId)));
    callers[0].cancel();
    callers[1].expired = true;
    assert.deepEqual(await outcomes(calls), ['a was cancelled', 504, 'c', 'd']);
    assert.deepEqual(batches, [['c', 'd']]);
  });

  it('leaves no timer behind when the only held call is cancelled', async () => {
    const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout');
    await turn();
    const before = timers().length;
    const caller = new Caller('a');
    const call = caller.run(() => recording({ maxWaitMs: HOUR_MS }).echo(1));
    await turn();
    assert.equal(timers().length, before + 1);
    caller.cancel();
    await assert.rejects(call, /cancelled/);
    assert.equal(timers().length, before);
  });

  it('keeps a cancelled call open until its running batch ends', async () => {
    const { open, opened } = gate();
    const caller = new Caller('a');
    const events = [];
    const call = caller.run(() => recording({}, opened).echo(1)).finally(() => events.push('call'));
    await turn();
    caller.cancel();
    await turn();
    events.push('batch');
    open();
    await call;
    assert.deepEqual(events, ['batch', 'call']);
  });

  it('resumes each caller in its own context, and makes a signal only if it is read', async () => {
    const callers = [new Caller('a'), new Caller('b')];
    const aborted = batch({}, (_inputs, [, second]) => {
      callers[1].cancel();
      return [false, second.signal.aborted];
    });
    const results = callers.map((caller) =>
      caller.run(async () => [await aborted(0), currentScope().requestId, caller.signalReads]),
    );
    assert.deepEqual(await Promise.all(results), [
      [false, 'a', 0],
      [true, 'b', 1],
    ]);
  });

  it('gives a function its instance, and never mixes two instances', async () => {
    const label = batch({}, function (this: any, inputs) {
      return inputs.map(() => `${this.name} of ${inputs.length}`);
    });
    const [a, b] = [
      { name: 'a', label },
      { name: 'b', label },
    ];
    const calls = [a.label(1), b.label(2), a.label(3), ...[4].map(a.label)];
    assert.deepEqual(await Promise.all(calls), ['a of 3', 'b of 1', 'a of 3', 'a of 3']);
  });

  it('starts small under targetDurationMs, and grows to maxSize', async () => {
    const { echo, batches } = recording({ maxSize: 8, targetDurationMs: HOUR_MS });
    await Promise.all(Array(23).fill(0).map(echo));
    assert.deepEqual(
      batches.map(({ length }) => length),
      [1, 2, 4, 8, 8],
    );
  });
});

describe('declaring a batch', () => {
  const echo = (inputs) => inputs;

  it('tells the replica its size', () => {
    assert.deepEqual(markOf(batch({}, echo), 'batch'), { maxSize: 32, countsRequests: true });
    const byRows = batch({ maxSize: 500, sizeOf: () => 1, maxWaitMs: undefined }, echo);
    assert.deepEqual(markOf(byRows, 'batch'), { maxSize: 500, countsRequests: false });
  });

  for (const [args, message] of [
    [[echo], /takes options and a function/],
    [[{}, function* () {}], /cannot be a generator/],
    [[{ maxBatchSize: 8 }, echo], /no option "maxBatchSize". Its options are maxSize, /],
    [[{ maxSize: 0 }, echo], /maxSize must be a whole number, 1 or more, not 0/],
    [[{ maxSize: '8' }, echo], /maxSize must be .* not '8'/],
    [[{ maxConcurrent: 1.5 }, echo], /maxConcurrent must be a whole number/],
    [[{ maxWaitMs: Number.POSITIVE_INFINITY }, echo], /maxWaitMs must be .* not Infinity/],
    [[{ targetDurationMs: Number.NaN }, echo], /targetDurationMs must be .* above 0/],
    [[{ sizeOf: 'length' }, echo], /sizeOf must be a function/],
    [[{ isolateFailures: 'no' }, echo], /isolateFailures must be true or false/],
  ] as const) {
    it(`refuses with "${message.source}"`, () => {
      assert.throws(() => (batch as any)(...args), message);
    });
  }
});
