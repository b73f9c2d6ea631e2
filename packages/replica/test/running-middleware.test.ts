import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deployment } from '@troupe/sdk/deployment';
import { deferred } from '@troupe/shared/async/deferred';
import { describeDeployment } from '../src/loading/describe-deployment.js';
import { readGraph } from '../src/loading/graph.js';
import { runMiddleware } from '../src/middleware/run-middleware.js';

const pass = (_call, next) => next();
const run = (chain, last = async (): Promise<unknown> => 'result') =>
  runMiddleware(chain, {} as never, last);

describe('a list of middleware', () => {
  it('runs in order on the way in, and in reverse on the way out', async () => {
    const around = (name) => async (_call, next) => `${name}(${await next()})`;
    assert.equal(await run([around('a'), around('b')]), 'a(b(result))');
  });

  it('keeps the outcome of a next() that is not returned', async () => {
    const forgetful = (_call, next) => void next();
    assert.equal(await run([forgetful]), 'result');
    await assert.rejects(
      run([forgetful], () => Promise.reject(new Error('no'))),
      /no/,
    );
  });

  it('runs the method once, and never after the answer', async () => {
    let runs = 0;
    const count = async () => runs++;
    const retry = (_call, next) => next().then(next);
    await assert.rejects(run([retry], count), /middleware retry called next\(\) twice/);
    let late: () => Promise<unknown>;
    const keep = (_call, next) => {
      late = next;
    };
    await run([keep], count);
    await assert.rejects(late(), /after it had returned/);
    assert.equal(runs, 1);
  });

  it('does not end while a method that it started is running', async () => {
    const method = deferred<unknown>();
    const impatient = (_call, next) => Promise.race([next(), 'early']);
    const outcome = run([impatient], () => method.promise);
    assert.equal(await Promise.race([outcome, nextTurn('running')]), 'running');
    method.reject(new Error('too late to matter'));
    assert.equal(await outcome, 'early');
  });
});

describe('the middleware option', () => {
  const bind = (middleware, name = 'Front', ...args) =>
    deployment(class {}, { name, middleware }).bind(...(args as []));
  const manifestOf = (application) =>
    describeDeployment(readGraph(application).deployments.get('Front'));

  it('is a feature in the manifest, and no option there', () => {
    const { options, uses } = manifestOf(bind([pass]));
    assert.deepEqual({ options, uses }, { options: { name: 'Front' }, uses: ['middleware'] });
  });

  it('leaves no trace when it is empty', () => {
    const without = manifestOf(deployment(class {}, { name: 'Front' }).bind());
    assert.deepEqual(manifestOf(bind([])), without);
    assert.deepEqual(manifestOf(bind(undefined)), without);
  });

  it('is refused anywhere but on the ingress', () => {
    const application = bind([], 'Front', bind([pass], 'Back'));
    assert.throws(() => readGraph(application), /Back has middleware.*Give it to Front/);
  });

  it('must be a list of functions', () => {
    assert.throws(() => readGraph(bind(pass)), /must be a list of functions/);
    assert.throws(() => readGraph(bind(null)), /must be a list of functions/);
    assert.throws(() => readGraph(bind([pass, undefined])), /middleware\[1\] of Front/);
  });
});
