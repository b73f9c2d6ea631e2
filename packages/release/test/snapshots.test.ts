import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { bytes, storeForTest } from '../../store/test/stores.js';
import { BlobStore } from '../src/blobs/blob-store.js';
import { uploadSnapshot } from '../src/blobs/upload-snapshot.js';
import { encodeFileList, hashBlob, MAX_BLOB_BYTES } from '../src/snapshot/file-list.js';
import { type Snapshot, takeSnapshot } from '../src/snapshot/take-snapshot.js';

const take = (folder: TemporaryFolder, exclude: string[] = []) =>
  takeSnapshot(folder.root, { exclude });
const snapshotOf = (files: Record<string, string | Uint8Array>) => take(new TemporaryFolder(files));
const pathsOf = ({ files }: Snapshot) => files.map(({ path }) => path).sort();
const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

async function blobStore(pinMs?: number) {
  const stateDir = new TemporaryFolder().root;
  const { store } = await storeForTest({ kind: 'lmdb', stateDir, cluster: 'test' });
  return { store, blobs: new BlobStore(store, pinMs) };
}

describe('taking a snapshot', () => {
  it('hashes names, content and the executable bit, and nothing else', async () => {
    const folder = new TemporaryFolder({ b: '2', a: '1' });
    utimesSync(folder.path('a'), 1, 1);
    chmodSync(folder.path('a'), 0o600);
    const { hash } = await take(folder);
    assert.equal((await snapshotOf({ a: '1', b: '2' })).hash, hash);
    assert.notEqual((await snapshotOf({ a: '2', b: '1' })).hash, hash);
    chmodSync(folder.path('a'), 0o700);
    assert.notEqual((await take(folder)).hash, hash);
  });

  it('never ships secrets, packages, state or config, whatever an ignore file says', async () => {
    const folder = new TemporaryFolder({
      ...empty('app.ts', '.env', 'a/.env.local', '.git/HEAD', 'a/node_modules/x', '.troupe/token'),
      ...empty('troupe.yaml', 'troupe.prod.yml', 'mine.yaml', 'state/token'),
      '.troupeignore': '!.env\n!node_modules',
    });
    const exclude = ['mine.yaml', 'state', 'absent'].map((name) => folder.path(name));
    assert.deepEqual(pathsOf(await take(folder, exclude)), ['.troupeignore', 'app.ts']);
  });

  it('never ships bytecode or a virtual environment, under any name', async () => {
    const elsewhere = new TemporaryFolder(empty('pyvenv.cfg'));
    const folder = new TemporaryFolder({
      ...empty('model.py', 'venv/ours.py', 'a/__pycache__/model.pyc'),
      ...empty('py311/pyvenv.cfg', 'a/conda/conda-meta/history', 'a/conda/bin/python'),
      'py311/lib/big.so': Buffer.alloc(2 * 1024 * 1024),
      '.troupeignore': '!__pycache__\npy311',
    });
    symlinkSync(elsewhere.root, folder.path('.venv'));
    const snapshot = await take(folder);
    assert.deepEqual(pathsOf(snapshot), ['.troupeignore', 'model.py', 'venv/ours.py']);
    assert.deepEqual([snapshot.links, snapshot.leftOut], [[], []]);
  });

  it('reads ignore files as git does, however they were saved', async () => {
    const snapshot = await snapshotOf({
      ...empty('a.log', 'a.LOG', 'out/x', 'sub/out', 'sub/keep.log', 'sub/own', 'own', '...'),
      ...empty('package-lock.json'),
      '.gitignore': Buffer.from(
        '\ufeff*.log\r\nout/\r\npackage-lock.json\r\n.gitignore',
        'utf16le',
      ),
      'sub/.gitignore': '!keep.log\n/own',
    });
    const expected = ['...', 'a.LOG', 'own', 'package-lock.json', 'sub/keep.log', 'sub/out'];
    assert.deepEqual(pathsOf(snapshot), expected);
  });

  it('reads .troupeignore in place of every .gitignore', async () => {
    const snapshot = await snapshotOf({
      ...empty('dist/app.js', 'sub/x', 'notes'),
      '.gitignore': 'dist',
      'sub/.gitignore': 'x',
      '.troupeignore': 'notes\n.*',
    });
    assert.deepEqual(pathsOf(snapshot), ['dist/app.js', 'sub/x']);
  });

  it('lists the large files that it left out, and refuses to leave out the module', async () => {
    const large = Buffer.alloc(MAX_BLOB_BYTES);
    const folder = new TemporaryFolder({
      '.gitignore': 'models/\ndist',
      'models/v1/weights.onnx': large,
      'node_modules/large': large,
      'dist/app.js': '',
    });
    const { leftOut } = await take(folder);
    assert.deepEqual(leftOut, [{ path: 'models/v1/weights.onnx', bytes: large.length }]);
    const options = { exclude: [], required: ['dist/app.js'] };
    await assert.rejects(takeSnapshot(folder.root, options), /app.js is ignored.*troupeignore/);
  });

  it('keeps links within the folder, skips broken ones, and refuses those that leave', async () => {
    const folder = new TemporaryFolder(empty('a/file'));
    symlinkSync(folder.path('a/file'), folder.path('absolute'));
    symlinkSync('..', folder.path('a/up'));
    symlinkSync('nowhere', folder.path('.#lock'));
    assert.deepEqual((await take(folder)).links, [
      { path: 'a/up', target: '.' },
      { path: 'absolute', target: 'a/file' },
    ]);
    symlinkSync(new TemporaryFolder().root, folder.path('a/out'));
    await assert.rejects(take(folder), /a\/out is a link to .* outside the project folder/);
  });

  it('names the largest files of a project that is too large', async () => {
    const folder = new TemporaryFolder(empty('weights.bin'));
    truncateSync(folder.path('weights.bin'), 257 * 1024 * 1024);
    await assert.rejects(take(folder), /256 MiB.*weights.bin \(257.0 MiB\).*troupeignore/);
  });
});

describe('uploading a snapshot', () => {
  it('sends each piece once, and later only what changed', async () => {
    const { blobs } = await blobStore();
    const model = randomBytes(2.5 * MAX_BLOB_BYTES);
    const folder = new TemporaryFolder({ model, copy: model, 'app.ts': '1' });
    const sentBytes = async () => {
      const [snapshot, reports] = [await take(folder), [] as any[]];
      await uploadSnapshot(snapshot, blobs, (progress) => reports.push(progress));
      await blobs.verify(snapshot.hash);
      assert.equal(reports.at(-1).sentBytes, reports[0].totalBytes);
      return reports[0].totalBytes;
    };
    assert.equal(Math.floor(((await sentBytes()) - model.length) / 2000), 0);
    assert.equal(await sentBytes(), 0);
    folder.write({ 'app.ts': '2' });
    assert.ok((await sentBytes()) < 2000);
  });

  it('names a file that changed after it was hashed', async () => {
    const folder = new TemporaryFolder({ 'app.ts': 'one' });
    const snapshot = await take(folder);
    folder.write({ 'app.ts': 'two' });
    await assert.rejects(uploadSnapshot(snapshot, (await blobStore()).blobs), /app.ts changed/);
  });
});

describe('the blob store', () => {
  async function putList(blobs: BlobStore, list: any): Promise<string> {
    const encoded = encodeFileList({ files: [], links: [], ...list });
    for (const [hash, content] of encoded.blobs) await blobs.put(hash, content);
    return encoded.hash;
  }
  const file = (path: string) => ({ path, mode: 0o644, bytes: 0, chunks: [] });

  it('refuses what is misnamed or too large', async () => {
    const { blobs } = await blobStore();
    const large = Buffer.alloc(MAX_BLOB_BYTES + 1);
    await assert.rejects(blobs.put(hashBlob(bytes('a')), bytes('b')), { status: 400 });
    await assert.rejects(blobs.put(hashBlob(large), large), { status: 413 });
    for (const hashes of [['../x'], [1], null]) {
      await assert.rejects(blobs.missing(hashes as any), { status: 400 });
    }
  });

  it('refuses a snapshot that would leave its folder, or is not whole', async () => {
    const { blobs } = await blobStore();
    const refuses = async (list: any, message: RegExp) =>
      assert.rejects(blobs.verify(await putList(blobs, list)), { status: 400, message });
    for (const path of ['../x', '/x', 'a/../../x', '..\\x', 'C:x', '', 'a//b', 'a\0']) {
      await refuses({ files: [file(path)] }, /would leave/);
      await refuses({ links: [{ path: 'link', target: path }] }, /would leave/);
    }
    await refuses({ files: [file('a/b')], links: [{ path: 'a', target: '.' }] }, /malformed/);
    await refuses({ files: [file('a'), file('a')] }, /malformed/);
    await refuses({ files: [{ ...file('a'), mode: 0o4755 }] }, /malformed/);
    await refuses({ files: [null] }, /malformed/);
    await refuses(
      { files: [{ ...file('a'), bytes: 1, chunks: ['0'.repeat(64)] }] },
      /not in the store/,
    );
  });

  it('holds a list that is larger than one blob', async () => {
    const { blobs } = await blobStore();
    const files = Array.from({ length: 10_000 }, (_, index) => file(`${'é'.repeat(40)}/${index}`));
    assert.deepEqual((await blobs.fileList(await putList(blobs, { files }))).files, files);
  });

  it('asks again for a blob that was found damaged', async () => {
    const { blobs, store } = await blobStore();
    const hash = hashBlob(bytes('good'));
    await store.write(`blobs/${hash}`, bytes('bad'));
    await assert.rejects(blobs.get(hash), /Deploy it again/);
    assert.deepEqual(await blobs.missing([hash]), [hash]);
  });

  it("collects what no release has, but spares another controller's upload", async () => {
    const { blobs, store } = await blobStore(1);
    const kept = await snapshotOf({ shared: 'shared', own: 'kept' });
    const dropped = await snapshotOf({ shared: 'shared', own: 'dropped', wanted: 'wanted' });
    for (const snapshot of [kept, dropped]) await uploadSnapshot(snapshot, blobs);
    const [wanted, fresh] = ['wanted', 'fresh'].map((text) => hashBlob(bytes(text))) as [
      string,
      string,
    ];
    const other = new BlobStore(store);
    assert.deepEqual(await other.missing([wanted]), []);
    await other.put(fresh, bytes('fresh'));

    // Left: the kept snapshot's root, list and two files, and the two pinned blobs.
    await eventually(async () => {
      await blobs.collect([kept.hash, '0'.repeat(64)]);
      return (await store.keys('blobs/')).length === 6;
    });
    await blobs.verify(kept.hash);
    assert.deepEqual(await blobs.missing([wanted, fresh, dropped.hash]), [dropped.hash]);
  });

  it('refuses a newer format, and collects nothing while one is kept', async () => {
    const { blobs } = await blobStore();
    const root = bytes('{"version":2}');
    await blobs.put(hashBlob(root), root);
    await assert.rejects(blobs.verify(hashBlob(root)), /format 2.*Upgrade/);
    await assert.rejects(blobs.collect([hashBlob(root)]), /format 2/);
  });
});
