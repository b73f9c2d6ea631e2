import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { open as openLmdb } from 'lmdb';
import { TemporaryFolder } from '../../../test/support/project.js';
import { storeForTest } from './stores.js';

const FILE = 'store/test.mdb';
const open = ({ root }: TemporaryFolder) =>
  storeForTest({ kind: 'lmdb', stateDir: root, cluster: 'test' });

describe('opening an lmdb file that is short', () => {
  it('names a file that was cut anywhere, and leaves it as it is', async () => {
    const original = new TemporaryFolder();
    const { store } = await open(original);
    for (const key of 'abc') await store.write(key, Buffer.alloc(100_000, key));
    await store.close();
    const whole = readFileSync(original.path(FILE));
    const page = whole.readUInt32LE(48);

    const insideMetaPages = [0, 100, page, page + 100, page + 200];
    const beyond = [2 * page, 10 * page, whole.length - page, whole.length - 1];
    await Promise.all(
      [...insideMetaPages, ...beyond].map(async (size) => {
        const folder = new TemporaryFolder({ [FILE]: '' });
        writeFileSync(folder.path(FILE), whole.subarray(0, size));
        await assert.rejects(open(folder), /test\.mdb: it has been cut short.*backup/, `${size}`);
        assert.ok(readFileSync(folder.path(FILE)).equals(whole.subarray(0, size)));
      }),
    );
  });

  it('opens a sound file whose last pages were never written', async () => {
    const folder = new TemporaryFolder();
    const { store: first } = await open(folder);
    for (let round = 0; round < 40; round++) {
      await first.write(`k${round % 7}`, Buffer.alloc((round * 7919) % 50_000));
    }
    await first.write('kept', Buffer.from('v'));
    await first.close();

    // Pages that one transaction takes and frees again are counted, but not written.
    const root = openLmdb({ path: folder.path(FILE), noSubdir: true, overlappingSync: false });
    const values = root.openDB('values', { keyEncoding: 'binary', encoding: 'binary' });
    root.transactionSync(() => {
      values.putSync(Buffer.from('brief'), Buffer.alloc(2_000_000));
      values.removeSync(Buffer.from('brief'));
    });
    const { lastPageNumber, pageSize } = root.getStats() as Record<string, number>;
    await root.close();
    assert.ok(statSync(folder.path(FILE)).size < lastPageNumber * pageSize);

    const { store } = await open(folder);
    assert.equal(String(await store.get('kept')), 'v');
  });
});
