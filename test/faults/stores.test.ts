import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Cluster,
  eventually,
  expectError,
  fixture,
  succeed,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const SOURCE = readFileSync(fixture('carts.mjs'), 'utf8');
const as = (key: string) => ({ headers: { 'x-troupe-key': key } });

function deploy(cluster: Cluster, source = SOURCE) {
  return cluster.cli(['deploy', 'app.mjs'], { cwd: temporaryProject({ 'app.mjs': source }).root });
}

function keepsKeysApart(cluster: Cluster): void {
  before(async () => {
    const { code, output } = await deploy(cluster);
    assert.equal(code, 0, output);
    await eventually(() => cluster.call('/read', undefined, as('a')));
  });

  it('gives each key its own copy of what a module holds', async () => {
    for (const key of ['a', 'b']) assert.deepEqual(await cluster.call('/add', key, as(key)), [key]);
    for (const key of ['a', 'b']) await cluster.call('/clear', undefined, as(key));
    for (const key of ['a', 'b']) assert.deepEqual(await cluster.call('/add', key, as(key)), [key]);
  });

  it('serves calls with no time limit, and those beside them', async () => {
    const keys = Array.from({ length: 20 }, (_, at) => `key${at}`);
    assert.deepEqual((await cluster.call('/spread', keys, as('sender'))).flat(), keys);
  });
}

// In each suite, the tests follow one another on one cluster.
describe('actors on Redis', function () {
  this.timeout(120_000);
  const cluster = useCluster({ transport: 'nats' });
  const redis = (...words: string[]) =>
    succeed('redis-cli', ['-p', `${cluster.redis.port}`, ...words]);
  const problems = async () => JSON.stringify((await cluster.status()).problems ?? []);

  async function tellsThatRedisIsFull(): Promise<void> {
    await eventually(async () => assert.match(await problems(), /is full.*maxmemory/));
    assert.match(await (await cluster.admin('/-/healthz')).text(), /is full/);
    await eventually(() => cluster.main.logs.some(({ message }) => /is full/.test(message)));
  }

  keepsKeysApart(cluster);

  it('says when Redis is full, and refuses only what needs room', async () => {
    await redis('config', 'set', 'maxmemory', '1');
    assert.match(await redis('set', 'other', 'x'), /OOM/);
    await tellsThatRedisIsFull();

    const { message } = await expectError(cluster.post('/add', 'more', as('a')), 503);
    assert.match(message, /is full\. Nothing was changed/);
    assert.deepEqual(await cluster.call('/read', undefined, as('a')), ['a']);
    await cluster.call('/clear', undefined, as('b'));
    const { code, output } = await deploy(cluster, `${SOURCE}// Changed.\n`);
    assert.notEqual(code, 0);
    assert.match(output, /is full/);
  });

  it('stops at SIGTERM on a full Redis, starts and purges on one, and stops again', async () => {
    assert.equal((await cluster.main.stop()).code, 0);
    await cluster.controller();
    await tellsThatRedisIsFull();

    const states = () => redis('keys', 'troupe:*:value:actors/*');
    assert.match(await states(), /Cart/);
    const [{ name }] = await eventually(async () => {
      const { applications } = await cluster.status();
      return applications.length > 0 && applications;
    });
    await cluster.command(['delete', name, '--purge']);
    await eventually(async () => assert.doesNotMatch(await states(), /Cart/));
    assert.equal((await cluster.main.stop()).code, 0);
  });

  it('sees when there is room again', async () => {
    await cluster.controller();
    await tellsThatRedisIsFull();
    await redis('config', 'set', 'maxmemory', '0');
    await eventually(async () => assert.doesNotMatch(await problems(), /is full/));
  });
});

describe('actors on the embedded store', function () {
  this.timeout(120_000);
  const cluster = useCluster();

  keepsKeysApart(cluster);

  it('names a file that was cut short, and leaves it as it is', async () => {
    await cluster.main.stop();
    const folder = join(cluster.stateDir, 'store');
    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.mdb')),
    );
    const cutAt = 32_768;
    assert.ok(statSync(file).size > cutAt);
    truncateSync(file, cutAt);
    const before = readFileSync(file);

    const { code, output } = await (await cluster.launch('start')).exited;
    assert.equal(code, 1, output);
    assert.ok(output.includes(`${file}: it has been cut short`), output);
    assert.ok(readFileSync(file).equals(before));
  });
});
