import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { decompress } from '../src/bytes/decompress.js';
import { MemoryPool } from '../src/bytes/memory-pool.js';

const MiB = 2 ** 20;
let holders: any[] = [];

function holder() {
  const controller = new AbortController();
  const releases: (() => void)[] = [];
  const made = {
    signal: controller.signal,
    onEnd: (release) => void releases.push(release),
    abort: () => controller.abort(new Error('gone')),
    end: () => {
      for (const release of releases.splice(0)) release();
    },
  };
  holders.push(made);
  return made;
}

function endAll() {
  for (const each of holders) each.abort();
  for (const each of holders) each.end();
  holders = [];
}

describe('a memory pool', () => {
  afterEach(endAll);

  it('lets requests in, in order, as those before them shrink or end', async () => {
    const pool = new MemoryPool(100);
    const first = await pool.reserve(500, holder());
    const entered: number[] = [];
    for (const at of [1, 2, 3]) {
      (pool.reserve(60, holder()) as Promise<unknown>).then(
        () => entered.push(at),
        () => {},
      );
    }
    first.resize(50);
    await nextTurn();
    assert.deepEqual(entered, [1]);
    holders[0].end();
    first.resize(500);
    await nextTurn();
    assert.deepEqual(entered, [1, 2]);
  });

  it('gives up on a request that is cancelled, or that has waited too long', async () => {
    const pool = new MemoryPool(100, 5);
    await pool.reserve(100, holder());
    const cancelled = pool.reserve(1, holder()) as Promise<unknown>;
    holders[1].abort();
    await assert.rejects(cancelled, /gone/);
    await assert.rejects(async () => pool.reserve(1, holder()), {
      status: 503,
      code: 'overloaded',
    });
    holders[0].end();
    assert.ok(!(pool.reserve(1, holder()) instanceof Promise));
  });
});

describe('decompressing within the budget', () => {
  const large = gzipSync(Buffer.alloc(64 * MiB), { level: 1 });
  afterEach(endAll);

  it('holds two of the largest bodies at once, while small ones go on', async () => {
    const done: number[] = [];
    const all = [0, 1, 2, 3].map(async (at) => {
      assert.equal((await decompress(large, 'gzip', 64 * MiB, holder())).length, 64 * MiB);
      done.push(at);
    });
    while (done.length < 2) await Promise.race(all.filter((_, at) => !done.includes(at)));
    for (let round = 0; round < 20; round++) {
      assert.equal(`${await decompress(gzipSync('hi'), 'gzip', 64 * MiB, holder())}`, 'hi');
    }
    assert.equal(done.length, 2);
    for (const at of done) holders[at].end();
    await Promise.all(all);
  });

  it('stops when the call is cancelled, and frees what a refused body took', async () => {
    const pending = decompress(large, 'gzip', 64 * MiB, holder());
    setImmediate(holders[0].abort);
    await assert.rejects(pending, /gone/);
    const cut = gzipSync(Buffer.alloc(2 * MiB)).subarray(0, -9);
    for (let round = 0; round < 3; round++) {
      await assert.rejects(decompress(cut, 'gzip', 64 * MiB, holder()), { status: 400 });
    }
  });

  it('undoes two layers, and leaves bytes after the end of the data', async () => {
    const text = Buffer.alloc(2 * MiB, 'ab');
    const twice = brotliCompressSync(deflateSync(text));
    assert.ok(text.equals(await decompress(twice, 'deflate, br', 2 * MiB, holder())));
    for (const [name, pack] of [
      ['gzip', gzipSync],
      ['deflate', deflateSync],
      ['br', brotliCompressSync],
    ] as const) {
      const padded = Buffer.concat([pack('hi'), Buffer.alloc(3)]);
      assert.equal(`${await decompress(padded, name, MiB, holder())}`, 'hi');
    }
  });
});
