import assert from 'node:assert/strict';
import { join } from 'node:path';
import { eventually, expectError, ROOT, succeed, useCluster } from '../support/index.js';
import { readPage } from '../support/markdown.js';

const EXAMPLE = 'examples/shopping-cart';

describe('the shopping-cart example', () => {
  const cluster = useCluster();
  before(() => cluster.command(['deploy', join(ROOT, EXAMPLE, 'troupe.yaml')]));
  const as = (key: string) => ({ headers: { 'x-troupe-key': key } });
  const add = (key: string, item: string) => cluster.call('/add', { item }, as(key));
  const view = (key: string) => cluster.call('/view', undefined, as(key));
  const waiting = async (key: string) => {
    const jobs = JSON.parse(
      await cluster.command(['jobs', 'list', '--status', 'queued', '--json']),
    );
    return jobs.filter((job) => job.key === key).map(({ dueAt }) => dueAt);
  };

  it("answers its README's commands, and a checkout leaves no reminder", async () => {
    const { code } = readPage(`${EXAMPLE}/README.md`).blocks.find(({ code }) =>
      /^curl/.test(code),
    )!;
    const commands = code.replaceAll('localhost:8000', cluster.url);
    const output = await succeed('sh', ['-ec', commands], { env: { no_proxy: '127.0.0.1' } });
    assert.match(output, /{"ordered":\[{"item":"jam","quantity":1}\]}{"lines":\[{"item":"tea"/);
    assert.deepEqual(await waiting('bob'), []);
    await expectError(cluster.post('/checkout', undefined, as('bob')), 409);
  });

  it('keeps one reminder, which a refused call leaves as it was', async () => {
    // With the default half hour, so that the cart cannot expire under the test.
    const app = join(ROOT, EXAMPLE, 'app.ts');
    await cluster.command(['deploy', app, '--name', 'patient', '--route-prefix', '/patient']);
    const post = (quantity: number) =>
      cluster.post('/patient/add', { item: 'tea', quantity }, as('full'));
    await post(999);
    const cart: any = await (await post(1)).json();
    assert.deepEqual(cart.lines, [{ item: 'tea', quantity: 1000 }]);
    await expectError(post(1), 409);
    assert.deepEqual(await cluster.call('/patient/view', undefined, as('full')), cart);
    assert.deepEqual(await waiting('full'), [cart.expiresAt]);
  });

  it('empties a cart with no traffic, across a restart', async () => {
    const { expiresAt } = await add('idle', 'tea');
    await cluster.command(['restart', 'shop/Cart']);
    const expiries = () =>
      cluster.logs.filter(({ message, cart }) => message === 'A cart expired' && cart === 'idle');
    await eventually(() => expiries().length > 0);
    assert.ok(Date.now() >= Date.parse(expiresAt));
    assert.deepEqual(await view('idle'), { lines: [] });
    assert.equal((await add('idle', 'jam')).lines.length, 1);
  });
});
