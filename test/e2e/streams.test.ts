import assert from 'node:assert/strict';
import {
  eventually,
  expectError,
  fixture,
  Gate,
  onEveryLane,
  rawRequest,
  residentBytes,
  useCluster,
} from '../support/index.js';

const MIB = 1024 * 1024;
const EVENTS = { accept: 'text/event-stream' };
/** How many readings in a row must agree for a producer to count as paused. */
const STEADY_READINGS = 8;

function parseEvents(text) {
  return text
    .split('\n\n')
    .filter((block) => /^(data|event):/m.test(block))
    .map((block) => ({
      event: /^event: ?(.*)$/m.exec(block)?.[1],
      data: JSON.parse(/^data: ?(.+)$/m.exec(block)?.[1] ?? 'null'),
    }));
}

onEveryLane('streams', (transport) => {
  const cluster = useCluster({ transport, app: fixture('core/streams.ts') });
  const progressOf = (id) => cluster.call('/progress', { id });
  const eventsOf = async (path, plan, headers = {}) =>
    parseEvents(await cluster.call(path, plan, { headers: { ...EVENTS, ...headers } }));

  it('sends strings as they are, and other values as NDJSON', async () => {
    assert.equal(await cluster.call('/direct', { chunks: ['a', '', 'b\n'] }), 'ab\n');
    const response = await cluster.post('/direct', { chunks: [{ n: 1 }, [2], null] });
    assert.match(response.headers.get('content-type')!, /ndjson/);
    assert.equal(await response.text(), '{"n":1}\n[2]\nnull\n');
  });

  it('sends server-sent events of JSON, and then `end`', async () => {
    const chunks = ['two\n\nlines', { n: 1 }];
    const response = await cluster.post('/direct', { chunks }, { headers: EVENTS });
    assert.match(response.headers.get('content-type')!, /^text\/event-stream/);
    const events = parseEvents(await response.text());
    assert.equal(events.pop().event, 'end');
    assert.deepEqual(
      events,
      chunks.map((data) => ({ event: undefined, data })),
    );
  });

  it('ends a stream of no chunks cleanly', async () => {
    assert.equal(await (await cluster.post('/relayed', {})).text(), '');
    const events = await eventsOf('/relayed', {});
    assert.deepEqual(
      events.map(({ event }) => event),
      ['end'],
    );
  });

  it('gives a sync generator its instance and its context throughout', async () => {
    const lines = await cluster.call('/sync', {}, { headers: { 'x-request-id': 'r1' } });
    assert.equal(lines, '{"word":"mine","requestId":"r1"}\n'.repeat(2));
  });

  it('keeps the order of many chunks in concurrent streams', async () => {
    const check = async (stream) => {
      const chunks = Array.from({ length: 2000 }, (_, index) => `${stream}:${index} `);
      assert.equal(await cluster.call('/relayed', { chunks }), chunks.join(''));
    };
    await Promise.all([1, 2, 3, 4].map(check));
  });

  it('stops the producer when a caller leaves its `for await`', async () => {
    await cluster.call('/firstOnly', { flood: true }, { headers: { 'x-request-id': 'left' } });
    await eventually(async () => (await progressOf('left')).closed);
    assert.ok((await progressOf('left')).bytes < 64 * MIB);
  });

  it('renews the deadline with each chunk', async () => {
    const plan = { chunks: [...'abcdefgh'], pauseMs: 200 };
    const headers = { 'x-request-timeout-ms': '1200' };
    assert.equal(await cluster.call('/relayed', plan, { headers }), 'abcdefgh');
  });

  it('gives up on a producer that stalls', async () => {
    const plan = { chunks: ['a', 'b'], gate: new Gate().path };
    const events = await eventsOf('/relayed', plan, { 'x-request-timeout-ms': '1000' });
    assert.deepEqual(
      events.map(({ event }) => event),
      [undefined, 'error'],
    );
    assert.match(JSON.stringify(events[1].data), /"timeout"/);
  });

  for (const path of ['/direct', '/relayed', '/readable', '/response']) {
    it(`${path} delivers a chunk before the next is made`, async () => {
      const gate = new Gate();
      const { body } = await cluster.post(path, { chunks: ['a', 'b'], gate: gate.path });
      const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
      assert.equal((await reader.read()).value, 'a');
      gate.open();
      assert.equal((await reader.read()).value, 'b');
      assert.ok((await reader.read()).done);
    });

    it(`${path} breaks the transfer at a late error`, async () => {
      const gate = new Gate();
      const response = await cluster.post(path, { chunks: ['a'], gate: gate.path, fail: 'secret' });
      assert.equal(response.status, 200);
      gate.open();
      await assert.rejects(response.text());
    });
  }

  for (const path of ['/direct', '/relayed']) {
    it(`${path} answers an error before the first chunk as an ordinary error`, async () => {
      for (const headers of [{}, EVENTS]) {
        await expectError(cluster.post(path, { fail: 'secret' }, { headers }), 500, 'internal');
        await expectError(cluster.post(path, { fail: 'public' }, { headers }), 409, 'conflict');
      }
    });

    it(`${path} ends events with \`error\`, not \`end\`, at a late error`, async () => {
      for (const fail of ['secret', 'public']) {
        const events = await eventsOf(path, { chunks: ['a'], fail });
        assert.deepEqual(
          events.map(({ event }) => event),
          [undefined, 'error'],
        );
        const error = JSON.stringify(events[1].data);
        assert.match(error, fail === 'public' ? /out of tokens/ : /"internal"/);
        assert.doesNotMatch(error, /hunter2/);
      }
    });

    it(`${path} pauses 1 GiB for a client that stops reading`, async () => {
      const id = `flood${path}`;
      const pids = [
        cluster.main.pid,
        ...cluster.main.descendants(),
        cluster.nats?.pid ?? [],
      ].flat();
      const before = pids.map(residentBytes);
      const headers = { 'x-request-id': id, 'content-type': 'application/json' };
      const response = await rawRequest(
        cluster.url + path,
        { method: 'POST', headers },
        '{"flood":true}',
      );

      const readings: number[] = [];
      await eventually(async () => {
        readings.push((await progressOf(id)).bytes);
        return readings.at(-STEADY_READINGS) === readings.at(-1);
      });
      const pausedAt = readings.at(-1)!;
      assert.ok(pausedAt < 64 * MIB, `${pausedAt} bytes were produced`);
      for (const [index, pid] of pids.entries()) {
        const growth = residentBytes(pid) - before[index]!;
        assert.ok(growth < 64 * MIB, `process ${pid} grew by ${growth} bytes`);
      }

      // Reading wakes the producer, and leaving stops it.
      let received = 0;
      for await (const chunk of response) {
        received += chunk.length;
        if (received > pausedAt + 8 * MIB) break;
      }
      await eventually(async () => (await progressOf(id)).closed);
      assert.ok(received > pausedAt && (await progressOf(id)).bytes < 256 * MIB);
    });
  }
});
