import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { TransportSettings } from '@troupe/protocol/agent/settings';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { type Server, startNats } from '../../../test/support/servers.js';
import { makeSocketFolder } from '../src/local/local-carrier.js';
import { openTransport } from '../src/open-transport.js';
import type { Lane } from '../src/transport.js';
import { dial, echo, echoes, echoProcess, log, logged, onLane, open } from './links.js';

const MAX_PAYLOAD = 64 * 1024;

/** A link that is written to as it is dialled also meets the direct lane's move. */
function contract(lane: Lane, settings: () => TransportSettings) {
  it('delivers messages and bodies of any size whole, and in order', async () => {
    const [server, client] = [await open(settings()), await open(settings())];
    await server.listen('echo', echo);
    const sizes = [0, 1, 16383, 16384, MAX_PAYLOAD - 1, MAX_PAYLOAD, MAX_PAYLOAD + 1, 9e6, 3];
    const bodies = sizes.map((size) => randomBytes(size));
    const { link, seen } = dial(client, 'echo');
    await onLane(client, lane);
    for (const [index, body] of bodies.entries()) link.send({ index }, body);
    link.send('x'.repeat(3 * MAX_PAYLOAD));

    await eventually(() => seen.messages.length === bodies.length + 1);
    assert.equal(seen.messages.pop().length, 3 * MAX_PAYLOAD);
    assert.deepEqual(
      seen.messages,
      bodies.map((_, index) => ({ index })),
    );
    assert.ok(bodies.every((body, index) => body.equals(seen.bodies[index]!)));
  });

  it('puts the messages of one turn in one frame', async () => {
    const transport = await open(settings());
    await transport.listen('echo', echo);
    const { link, seen } = dial(transport, 'echo');
    await onLane(transport, lane);
    assert.deepEqual([link.send(1), link.send(2), link.send(3)], [0, 0, 0]);
    await eventually(() => seen.messages.length === 3);
    assert.equal(link.send(4), 1);
  });

  it('closes with nothing delivered when nobody is at the address', async () => {
    const { link, seen } = dial(await open(settings()), 'nobody');
    link.send('hello');
    await eventually(() => seen.closedAt === 0);
    assert.equal(seen.opened, false);
  });

  it('delivers last words before a close, and says which frames came too late', async () => {
    const [server, client] = [await open(settings()), await open(settings())];
    await server.listen('once', (link) => ({
      message() {
        link.send('last words', randomBytes(6e6));
        link.close();
      },
      closed() {},
    }));
    const { link, seen } = dial(client, 'once');
    await onLane(client, lane);
    const frames = [link.send('first', randomBytes(300_000)), link.send('too late')];

    await eventually(() => seen.closedAt >= 0);
    assert.deepEqual([frames, seen.messages, seen.closedAt], [[0, 1], ['last words'], 1]);
  });

  it('closes only the link whose handler throws', async () => {
    const transport = await open(settings());
    await transport.listen('echo', echo);
    await transport.listen('broken', () => ({ message: () => assert.fail('a bug'), closed() {} }));
    const [broken, sound] = [dial(transport, 'broken'), dial(transport, 'echo')];
    broken.link.send(1);
    await eventually(() => broken.seen.closedAt >= 0);
    sound.link.send(2);
    await eventually(() => sound.seen.messages[0] === 2);
    assert.match(logged.join(), /a bug/);
  });

  it('gives a large body a frame of its own, even before the link has opened', async () => {
    const transport = await open(settings());
    const kept: number[] = [];
    await transport.listen('keep', () => ({
      message: (_message, body) => kept.push(body.buffer.byteLength),
      closed() {},
    }));
    const { link } = dial(transport, 'keep');
    const frames = [10, 2e6, 10].map((size) => link.send(size, Buffer.alloc(size)));
    await eventually(() => kept.length === 3);
    assert.deepEqual(frames, [0, 1, 2]);
    assert.deepEqual(
      kept.map((bytes) => bytes >= 2e6),
      [false, true, false],
    );
  });

  it('counts a frame that was held for nobody as undelivered', async () => {
    const { link, seen } = dial(await open(settings()), 'nobody');
    link.send('large', Buffer.alloc(2e6));
    assert.ok(link.unsentBytes >= 2e6);
    await eventually(() => seen.closedAt === 0);
    assert.equal(link.unsentBytes, 0);
  });

  it('closes only the link whose message cannot be packed, and offers it to no other', async () => {
    const transport = await open(settings());
    await transport.listen('echo', echo);
    const { link, seen } = dial(transport, 'echo');
    await onLane(transport, lane);
    const cycle: unknown[] = [];
    cycle.push(cycle);
    const frame = link.send(cycle);
    await eventually(() => seen.closedAt > frame);
    assert.match(logged.join(), /could not be packed/);
    await echoes(transport);
  });

  it('tells each end what the other can do', async () => {
    const transport = await open(settings());
    await transport.listen('ask', (link) => ({
      message: () => link.send(link.peerCan('long-drain')),
      closed() {},
    }));
    const { link, seen } = dial(transport, 'ask');
    assert.equal(link.peerCan('witness'), false);
    link.send('Can I?');
    await eventually(() => seen.messages.length === 1);
    assert.deepEqual([link.peerCan('witness'), seen.messages], [true, [true]]);
  });

  it('calls a frozen peer silent, loses nothing when it wakes, and notices its death', async () => {
    const peer = await echoProcess(settings());
    const client = await open(settings());
    const { link, seen } = dial(client, 'echo');
    await onLane(client, lane);
    peer.kill('SIGSTOP');
    // More than NATS lets pile up for one reader.
    for (let index = 0; index < 70; index++) link.send(index, Buffer.alloc(2 ** 20));
    await eventually(() => link.silentMs >= 500);
    assert.ok(link.unsentBytes > 60 * 2 ** 20);
    peer.kill('SIGCONT');
    await eventually(() => seen.messages.length === 70);
    assert.equal(seen.closedAt, -1);
    await eventually(() => link.unsentBytes === 0);

    peer.kill('SIGKILL');
    await eventually(() => seen.closedAt >= 0);
  });
}

describe('the local transport', () => {
  let folder: string;
  beforeEach(() => {
    folder = makeSocketFolder();
    defer(() => rmSync(folder, { recursive: true, force: true }));
  });
  contract('local', () => ({ kind: 'local', folder }));
});

describe('the NATS transport with the direct lane', () => {
  let nats: Server;
  beforeEach(async () => {
    nats = await startNats({ config: `max_payload: ${MAX_PAYLOAD}` });
  });
  contract('direct', () => ({ kind: 'nats', urls: [nats.url], cluster: 'test', direct: {} }));
});

describe('the NATS transport', () => {
  let nats: Server;
  const settings = (cluster = 'test'): TransportSettings => ({
    kind: 'nats',
    urls: [nats.url],
    cluster,
  });
  beforeEach(async () => {
    nats = await startNats({ config: `max_payload: ${MAX_PAYLOAD}` });
  });
  contract('nats', settings);

  it('keeps clusters apart', async () => {
    await (await open(settings('one'))).listen('echo', echo);
    const { seen } = dial(await open(settings('two')), 'echo');
    await eventually(() => seen.closedAt === 0);
  });

  it('closes its links in an outage, and works again afterwards', async () => {
    const transport = await open(settings());
    await transport.listen('echo', echo);
    const before = dial(transport, 'echo');
    await eventually(() => before.seen.opened);
    await nats.stop('SIGKILL');
    await eventually(() => transport.downMs > 0);
    const unsent = before.link.send('held');
    await eventually(() => before.seen.closedAt === unsent);

    await nats.start();
    await eventually(() => transport.downMs === 0);
    const after = dial(transport, 'echo');
    after.link.send('again');
    await eventually(() => after.seen.messages[0] === 'again');
  });

  it('names a server that is not there, and not its password', async () => {
    await nats.stop();
    const urls = [nats.url.replace('//', '//me:hunter2@')];
    await assert.rejects(
      openTransport({ kind: 'nats', urls, cluster: 'test' }, log),
      ({ message }) => {
        return message.includes(`127.0.0.1:${nats.port}`) && !message.includes('hunter2');
      },
    );
  });
});
