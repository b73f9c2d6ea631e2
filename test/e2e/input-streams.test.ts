import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  onEveryLane,
  residentBytes,
  useCluster,
} from '../support/index.js';
import { openUpload } from './open-upload.js';

const MIB = 2 ** 20;
/** How many readings in a row must agree for a client to count as paused. */
const STEADY_READINGS = 8;

const sha1 = (bytes: Uint8Array | string) => createHash('sha1').update(bytes).digest('hex');

onEveryLane('input streams', (transport) => {
  const cluster = useCluster({ transport, app: fixture('inputs/app.ts') });
  const post = (path: string, body: string | Uint8Array<ArrayBuffer>, headers = {}) =>
    cluster.fetch(path, { method: 'POST', body, headers });
  const progressOf = (id: string) => cluster.call('/progress', { id });
  const attempt = (name: string) => cluster.call('/attempt', name);

  /** Resolves once the handler has the first bytes. */
  async function begin(path: string, id: string, headers = {}) {
    const upload = openUpload(cluster.url + path, { 'x-request-id': id, ...headers });
    upload.body.write('begun');
    await eventually(async () => (await progressOf(id))?.bytes > 0);
    return upload;
  }

  for (const path of ['/direct', '/relayed']) {
    it(`${path} gives concurrent uploads their own bytes, in order`, async () => {
      const check = async (bytes: number) => {
        const body = randomBytes(bytes);
        assert.deepEqual(await (await post(path, body)).json(), { bytes, sha1: sha1(body) });
      };
      await Promise.all([0, 1, 3 * MIB, 3 * MIB + 1].map(check));
    });

    it(`${path} throws in the handler when the client leaves`, async () => {
      const id = `gone${path}`;
      (await begin(path, id)).body.destroy();
      assert.equal(
        await eventually(async () => (await progressOf(id)).ending ?? false),
        'AbortError',
      );
    });

    it(`${path} times out in the handler when no item comes`, async () => {
      const id = `quiet${path}`;
      const { response } = await begin(path, id, { 'x-request-timeout-ms': '1000' });
      await expectError(response, 504, 'timeout');
      assert.match(
        await eventually(async () => (await progressOf(id)).ending ?? false),
        /timeout|Abort/,
      );
    });

    it(`${path} answers before the end, and drops the rest`, async () => {
      const { body, response } = await begin(`${path}?leave`, `early${path}`);
      assert.equal((await (await response).json()).bytes, 5);
      await new Promise<void>((resolve) => body.end(Buffer.alloc(16 * MIB), resolve));
    });
  }

  it('pauses a client of 1 GiB for a slow handler, two hops away', async () => {
    const pids = [cluster.main.pid, ...cluster.main.descendants(), cluster.nats?.pid ?? []].flat();
    const before = pids.map(residentBytes);
    const gate = new Gate();
    const { body, response } = await begin(`/relayed?gate=${gate.path}`, 'flood');
    const piece = Buffer.alloc(MIB);
    let sent = 0;
    let most = 1024 * MIB;
    function* flood() {
      for (; sent < most; sent += MIB) yield piece;
    }
    Readable.from(flood(), { highWaterMark: 1 }).pipe(body);

    const readings: number[] = [];
    await eventually(() => readings.push(sent) > 0 && readings.at(-STEADY_READINGS) === sent);
    assert.ok(sent < 32 * MIB, `${sent} bytes were taken`);
    // Past --max-body-bytes, and more than any process may keep.
    most = 96 * MIB;
    gate.open();
    assert.equal((await (await response).json()).bytes, most + 5);
    for (const [index, pid] of pids.entries()) {
      const growth = residentBytes(pid) - before[index]!;
      assert.ok(growth < 64 * MIB, `process ${pid} grew by ${growth} bytes`);
    }
  });

  it('answers each line before the next is sent', async () => {
    const { body, response } = openUpload(`${cluster.url}/shout`);
    body.write('{"text":"a"}\n');
    const reader = (await response).body!.pipeThrough(new TextDecoderStream()).getReader();
    assert.equal((await reader.read()).value, 'A');
    body.end('{"text":"b"}');
    assert.equal((await reader.read()).value, 'B');
    assert.ok((await reader.read()).done);
  });

  it('renews the deadline as a slow client sends, and as a slow handler reads', async () => {
    const headers = { 'x-request-timeout-ms': '1200' };
    const line = '{"text":"a"}\n';
    const slowHandler = post('/relayedNotes?pauseMs=200', line.repeat(8), headers);
    const slowClient = openUpload(`${cluster.url}/relayedNotes`, headers);
    for (let sent = 0; sent < 8; sent++) {
      slowClient.body.write(line);
      await sleep(200);
    }
    slowClient.body.end();
    for (const response of [slowHandler, slowClient.response]) {
      assert.deepEqual(await (await response).json(), Array(8).fill({ text: 'a', stars: 3 }));
    }
  });

  it("keeps a bad line the client's error, two hops away", async () => {
    const { message } = await expectError(post('/relayedNotes', '{"text":"a"}\n{"text":1}'), 400);
    assert.match(message, /^Line 2 is invalid\. text/);
  });

  it("commits an actor's state at a clean end, and only then", async () => {
    const add = (lines: string) => post('/add?key=k', lines);
    assert.equal(await (await add('1\n2\n')).json(), 3);
    await expectError(add('10\nten\n'), 400);
    assert.equal(await (await add('4')).json(), 7);
  });

  describe("as a handle's arguments", () => {
    it('keep the types of their items', async () => {
      const types = ['Date', 'BigInt', 'Undefined', 'Blob'].map((name) => `[object ${name}]`);
      assert.deepEqual(await attempt('types'), { result: types });
    });

    it("may be several, a ReadableStream, or another call's result", async () => {
      const [first, second] = [
        ['n', 1, 'a'],
        ['n', 2, 'b'],
      ];
      assert.deepEqual(await attempt('several'), { result: [first, second] });
      assert.deepEqual(await attempt('chained'), { result: [first] });
    });

    it('throw after their last item, at every read, and back to their caller', async () => {
      assert.deepEqual(await attempt('broken'), { result: [1, 'No more.', 'No more.'] });
      assert.deepEqual(await attempt('ownError'), { result: true });
    });

    it('are stopped when the callee leaves its loop, though they have gone quiet', async () => {
      assert.deepEqual(await attempt('left'), { result: 'only' });
    });

    it('are checked by an io.stream()', async () => {
      assert.deepEqual(await attempt('valid'), { result: [1, 2] });
      assert.match((await attempt('invalid')).error, /invalid input to numbers. Item 2 is invalid/);
    });

    for (const [name, message] of Object.entries({
      reused: /passed to an earlier call/,
      missingFile: /ENOENT/,
      unsendable: /function/,
      nested: /nested stream/,
      noStream: /numbers takes a stream/,
      unwanted: /whose input is no io\.stream/,
      job: /stream.*cannot be stored/,
    })) {
      it(`fail with the cause: ${name}`, async () => {
        assert.match((await attempt(name)).error, message);
      });
    }
  });
});
