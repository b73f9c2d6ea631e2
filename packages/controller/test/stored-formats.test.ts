// What earlier versions of Troupe left in users' stores. Add to these fixtures; never edit them.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { takeSnapshot } from '@troupe/release/snapshot/take-snapshot';
import { makeBuild } from '@troupe/release/spec/make-release';
import { parseRelease } from '@troupe/release/spec/parse-requests';
import { createLogger } from '@troupe/shared/log/logger';
import { openLmdbStore } from '@troupe/store/lmdb/lmdb-store';
import { openRedisStore } from '@troupe/store/redis/redis-store';
import { open } from 'lmdb';
import { defer } from '../../../test/support/cleanup.js';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { startRedis } from '../../../test/support/servers.js';
import { decodeRecord, Records } from '../src/desired/records.js';
import { Lease } from '../src/election/lease.js';

const ROOT = '48327c681308e70c825583cf890c40c609fe5191b579bcaeda848e29456c878b';
const LIST = 'c69872d1f9187b2908775c5e41a758e55c96aed331191d2a49c52100d8bc2e8b';
const FILE = '96909e1dce85ca534fd8881f6c8369a8a87e06df5a4bf81ef44a72db195b0704';

const FORMAT_1 = {
  leader: '7',
  'application/shop': readFileSync(new URL('stored-application-1.json', import.meta.url), 'utf8'),
  'application/old':
    '{"format":1,"name":"old","version":2,"history":[],"scales":{},"removal":"deleted"}',
  [`blobs/${ROOT}`]: `{"version":1,"parts":["${LIST}"]}`,
  [`blobs/${LIST}`]:
    `{"files":[{"path":"src/app.ts","mode":420,"bytes":18,"chunks":["${FILE}"]}],` +
    '"links":[{"path":"latest","target":"src/app.ts"}]}',
  [`blobs/${FILE}`]: 'export default 1;\n',
};

/** Each store, filled without any of Troupe's code. */
const filledStores = {
  async redis() {
    const { port, url } = await startRedis();
    const pairs = Object.entries(FORMAT_1).flatMap(([key, text]) => [
      `troupe:default:value:${key}`,
      text,
    ]);
    await succeed('redis-cli', ['-p', String(port), 'mset', ...pairs]);
    return openRedisStore({ url, cluster: 'default' }, createLogger('error'));
  },
  async lmdb() {
    const folder = new TemporaryFolder();
    mkdirSync(folder.path('store'));
    const file = open({ path: folder.path('store/default.mdb') });
    const values = file.openDB('values', { keyEncoding: 'binary', encoding: 'binary' });
    for (const [key, text] of Object.entries(FORMAT_1))
      await values.put(Buffer.from(key), Buffer.from(text));
    await file.close();
    return openLmdbStore({ stateDir: folder.root, cluster: 'default' });
  },
};

describe('stored formats', () => {
  for (const [kind, fill] of Object.entries(filledStores)) {
    it(`opens what format 1 left in ${kind}`, async () => {
      const store = await fill();
      defer(() => store.close());
      const lease = new Lease(store);
      assert.deepEqual(await lease.hold(), { epoch: 7 });
      const records = new Records({ store, fence: lease.claim }, () => {});
      await records.synchronize();

      assert.equal(records.get('old')!.removal, 'deleted');
      const { current, scales } = records.get('shop')!;
      assert.equal(scales.Counter!.count, 3);
      const [front, counter] = parseRelease(current).deployments;
      assert.deepEqual(
        [front!.env, counter!.actor],
        [{ MODE: 'fast' }, { idleTimeoutMs: 300_000 }],
      );

      const blobs = new BlobStore(store);
      await blobs.verify(ROOT);
      assert.equal(await blobs.collect([ROOT]), 0);
      const { files, links } = await blobs.fileList(ROOT);
      assert.equal(String(await blobs.get(files[0]!.chunks[0]!)), 'export default 1;\n');
      assert.deepEqual(links, [{ path: 'latest', target: 'src/app.ts' }]);
    });
  }

  it('names unchanged code as before, so that an upgrade uploads and restarts nothing', async () => {
    const folder = new TemporaryFolder({ 'src/app.ts': 'export default 1;\n' });
    symlinkSync('src/app.ts', folder.path('latest'));
    assert.equal((await takeSnapshot(folder.root, { exclude: [] })).hash, ROOT);
    const { build } = JSON.parse(FORMAT_1['application/shop']).current;
    assert.equal(makeBuild(build.source, build.module, build.args).id, build.id);
  });

  it('refuses a record from a later version', () => {
    assert.throws(() => decodeRecord(Buffer.from('{"format":2,"name":"shop"}')), /Upgrade Troupe/);
  });
});
