import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { openTransport } from '@troupe/transport/open-transport';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { succeed, TestProcess } from '../../../test/support/process.js';
import { compiled, TemporaryFolder } from '../../../test/support/project.js';
import { isLive, newLock } from '../src/lmdb/lmdb-lock.js';
import { ServedStore, serveStore } from '../src/served-store.js';
import { bytes, LONG_MS, quietLog, rejectsAsUnavailable, storeForTest, textOf } from './stores.js';

const open = (stateDir: string) => storeForTest({ kind: 'lmdb', stateDir, cluster: 'test' });

/** Node.js's arguments for a program that has `store` open. */
function withStore(program: string): string[] {
  const module = compiled(new URL('../src/lmdb/lmdb-store.ts', import.meta.url));
  const opening = `
    const { openLmdbStore } = await import(${JSON.stringify(module)});
    const store = await openLmdbStore({ stateDir: process.argv[1], cluster: 'test' });`;
  return ['--input-type=module', '-e', opening + program];
}

/** Adds one to a counter under its lock, for ever, and prints each acknowledged total. */
const COUNTER = `
  const claim = { key: 'count', token: String(process.pid) };
  for (;;) {
    const { holder, value } = await store.lock(claim, 1000);
    if (holder !== claim.token) continue;
    const next = String(Number(value ?? 0) + 1);
    if (await store.unlock(claim, { value: Buffer.from(next) })) console.log(next);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }`;

describe('the lmdb store', () => {
  it('shares its locks between processes, and keeps what killed ones acknowledged', async () => {
    const { root } = new TemporaryFolder();
    const args = [...withStore(COUNTER), root];
    const rivals = [1, 2].map(() => new TestProcess(process.execPath, args));
    const totalsOf = ({ stdout }: TestProcess) => stdout.split('\n').slice(0, -1).map(Number);
    await eventually(() => rivals.every((rival) => totalsOf(rival).length >= 20));
    for (const rival of rivals) rival.kill('SIGKILL');
    await Promise.all(rivals.map(({ exited }) => exited));

    const totals = rivals.flatMap(totalsOf);
    assert.equal(new Set(totals).size, totals.length);
    const { store } = await open(root);
    assert.ok(Number(textOf(await store.get('count'))) >= Math.max(...totals));
    assert.equal(await store.write('k', bytes('v')), true);
  });

  it('refuses a write that the disk has no room for, and carries on', async () => {
    const program = withStore(`
      console.log(await store.write('large', Buffer.alloc(20e6)).catch((error) => error.message));
      console.log(await store.write('small', Buffer.alloc(1)), await store.keys(''));
      await store.close();`);
    const limited = ['-c', 'ulimit -f 8000 && exec "$@"', 'sh', process.execPath];
    const output = await succeed('sh', [...limited, ...program, new TemporaryFolder().root]);
    assert.match(output, /^Cannot write to .*disk full\?\ntrue \[ 'small' \]/);
  });

  it('commits the neighbours of a write that has no room, in order, and shows the fault', async () => {
    const program = withStore(`
      const sizes = [['a', 1], ['large', 20e6], ['a', 2], ['b', 1]];
      const writes = sizes.map(([key, size]) => store.write(key, Buffer.alloc(size)));
      const outcomes = (await Promise.allSettled(writes)).map(({ status }) => status);
      console.log(outcomes.join(), (await store.get('a')).length, store.fault);
      const now = performance.now();
      performance.now = () => now + 60_000;
      await store.write('b', undefined);
      console.log(store.fault);
      await store.close();`);
    const limited = ['-c', 'ulimit -f 8000 && exec "$@"', 'sh', process.execPath];
    const output = await succeed('sh', [...limited, ...program, new TemporaryFolder().root]);
    assert.match(
      output,
      /^fulfilled,rejected,fulfilled,fulfilled 2 Cannot write.*full\?\nundefined/,
    );
  });

  it('keeps and expires locks whatever the wall clock does', async () => {
    const { store } = await open(new TemporaryFolder().root);
    const { now } = Date;
    defer(() => void Object.assign(Date, { now }));
    await store.lock({ key: 'long', token: 'a' }, LONG_MS);
    for (const stepMs of [-3_600_000, 3_600_000]) {
      Date.now = () => now() + stepMs;
      assert.equal((await store.lock({ key: 'long', token: 'b' }, LONG_MS)).holder, 'a');
    }
    const stoppedAt = now();
    Date.now = () => stoppedAt;
    await store.lock({ key: 'short', token: 'a' }, 20);
    while ((await store.lock({ key: 'short', token: 'b' }, LONG_MS)).holder !== 'b');
  });

  it("honours Troupe 0.1's locks, and none from before a reboot", () => {
    const [token, wallTime, ttlMs, monotonicTime] = newLock('a', LONG_MS);
    assert.equal(isLive([token, wallTime, ttlMs]), true);
    assert.equal(isLive([token, wallTime - LONG_MS, ttlMs]), false);
    assert.equal(isLive([token, wallTime, ttlMs, monotonicTime + LONG_MS / 2]), false);
  });

  it('is readable by its owner only', async () => {
    const folder = new TemporaryFolder();
    await open(folder.root);
    assert.equal(statSync(folder.path('store')).mode & 0o077, 0);
  });

  it('names the file when it cannot be made, or is not a store', async () => {
    const folder = new TemporaryFolder({ file: '', 'store/test.mdb': 'text '.repeat(5000) });
    await assert.rejects(open(folder.path('file')), /Cannot open the store at .*file.*--state-dir/);
    await assert.rejects(open(folder.root), /Cannot open the store at .*test\.mdb/);
  });

  it('fails only the change whose key is too long', async () => {
    const { store } = await open(new TemporaryFolder().root);
    const tooLong = store.write('k'.repeat(3000), bytes('v'));
    const ordinary = store.write('k', bytes('v'));
    await assert.rejects(tooLong, /size/i);
    assert.equal(await ordinary, true);
  });
});

describe('the served store', () => {
  async function pair() {
    const { root } = new TemporaryFolder();
    const transport = await openTransport({ kind: 'local', folder: root }, quietLog);
    defer(() => transport.close());
    const { store: behind } = await open(new TemporaryFolder().root);
    const { store } = await storeForTest({ kind: 'served' }, transport);
    return { transport, behind, store };
  }

  it('fails for certain while nobody serves it, and dials again', async () => {
    const { transport, behind, store } = await pair();
    await rejectsAsUnavailable(store.write('k', bytes('early')), false);
    const listener = await serveStore(transport, behind);
    assert.equal(await store.get('k'), undefined);
    await listener.close();
    await eventually(() => rejectsAsUnavailable(store.get('k'), false));
    await serveStore(transport, behind);
    assert.equal((await store.lock({ key: 'k', token: 'a' }, LONG_MS)).holder, 'a');
  });

  it('says that a change may have happened when the server goes after getting it', async () => {
    const { transport, store } = await pair();
    const write = () => new Promise(() => void listener.close());
    const listener = await serveStore(transport, { write } as any);
    await rejectsAsUnavailable(store.write('k', bytes('v')), true);
  });

  it('gives up on a server that never answers', async () => {
    const { transport } = await pair();
    const store = new ServedStore(transport, 300);
    await serveStore(transport, { write: () => new Promise(() => {}) } as any);
    await rejectsAsUnavailable(store.write('k', bytes('v')), true, /does not answer/);
  });

  it('refuses an operation that it does not know, and answers the next', async () => {
    const { transport, behind } = await pair();
    await serveStore(transport, behind);
    const answers = [];
    const link = transport.connect('store', {
      message: (answer) => void answers.push(answer),
      closed() {},
      expecting: () => true,
    });
    defer(() => link.close());
    link.send({ id: 0, operation: { kind: 'schedule' }, hasValue: false });
    link.send({ id: 1, operation: { kind: 'keys', prefix: '', later: true }, hasValue: false });
    await eventually(() => answers.length === 2);
    const [unknown, known] = answers.toSorted((a, b) => a.id - b.id);
    assert.match(unknown.error, /too old .*"schedule"/);
    assert.deepEqual([unknown.maybeApplied, known.result], [false, []]);
  });

  it("passes on the served store's own failure", async () => {
    const { transport, behind, store } = await pair();
    await serveStore(transport, behind);
    await behind.close();
    await rejectsAsUnavailable(store.write('k', bytes('v')), false, /closed/);
  });
});
