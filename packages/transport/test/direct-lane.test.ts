import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import type { DirectSettings, NatsSettings } from '@troupe/protocol/agent/settings';
import fc from 'fast-check';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { Firewall, FORWARDED_HOST } from '../../../test/support/firewall.js';
import { freePort, isListening } from '../../../test/support/ports.js';
import { type Server, startNats } from '../../../test/support/servers.js';
import { dial, echo, echoProcess, logged, onLane, open } from './links.js';
import { makeCertificate } from './nats-secrets.js';

const warnings = () => logged.filter((line) => line.includes('Cannot call a replica directly'));
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

describe('the direct lane', () => {
  let nats: Server;
  beforeEach(async () => {
    nats = await startNats();
  });
  const off = (): NatsSettings => ({ kind: 'nats', urls: [nats.url], cluster: 'test' });
  const on = (direct: DirectSettings = {}): NatsSettings => ({ ...off(), direct });
  const behind = ({ port }: { port: number }) => on({ host: FORWARDED_HOST, ports: [port, port] });

  async function link(server: NatsSettings, client = on()) {
    await (await open(server)).listen('echo', echo);
    const router = await open(client);
    return { router, ...dial(router, 'echo') };
  }

  async function linkToProcess(firewall: Firewall) {
    const peer = await echoProcess(behind(firewall));
    const router = await open(on());
    const dialled = dial(router, 'echo');
    await onLane(router, 'direct');
    return { peer, router, ...dialled };
  }

  it('is used only if both ends have it on, and shows nothing of a call on the wire', async () => {
    const firewall = await Firewall.start();
    firewall.recorded = '';
    const [server, plainServer] = [await open(behind(firewall)), await open(off())];
    await Promise.all([server.listen('on', echo), plainServer.listen('off', echo)]);
    const [router, plainRouter] = [await open(on()), await open(off())];
    const links = [dial(plainRouter, 'on'), dial(router, 'off'), dial(router, 'on')];
    await onLane(router, 'direct');
    for (const { link } of links) link.send('a secret');
    await eventually(() => links.every(({ seen }) => seen.messages[0] === 'a secret'));

    assert.deepEqual(router.countLinks(), { local: 0, direct: 1, nats: 1 });
    assert.deepEqual(plainRouter.countLinks(), { local: 0, direct: 0, nats: 1 });
    assert.equal(firewall.connections, 1);
    assert.ok(firewall.recorded.length > 0 && !firewall.recorded.includes('a secret'));
  });

  it('loses, repeats and reorders nothing, whenever it is cut', async () => {
    const firewall = await Firewall.start();
    await (await open(behind(firewall))).listen('echo', echo);
    const router = await open(on());
    const step = fc.oneof(
      { arbitrary: fc.constantFrom(0, 100, 20_000, 300_000), weight: 6 },
      { arbitrary: fc.constantFrom('turn', 'turn', 'echo'), weight: 6 },
      { arbitrary: fc.constantFrom('reset', 'swallow', 'direct'), weight: 1 },
    );
    const run = async (steps: (string | number)[]) => {
      const { link, seen } = dial(router, 'echo');
      const sizes: number[] = [];
      const send = (size: number) => link.send(sizes.push(size) - 1, Buffer.alloc(size));
      const echoed = () => eventually(() => seen.messages.length >= sizes.length);
      for (const step of steps) {
        if (typeof step === 'number') send(step);
        else if (step === 'echo') await echoed();
        else if (step === 'direct') await onLane(router, 'direct');
        else if (step === 'swallow') {
          firewall.drop();
          send(1);
        }
        await new Promise(setImmediate);
        if (step !== 'reset' && step !== 'swallow') continue;
        firewall.reset();
        firewall.allow();
      }
      await echoed();
      assert.deepEqual(seen.messages, upTo(sizes.length));
      assert.deepEqual(
        seen.bodies.map(({ length }) => length),
        sizes,
      );
      link.close();
      await eventually(() => Object.values(router.countLinks()).every((count) => count === 0));
    };
    const steps = fc.array(step, { minLength: 20, maxLength: 40 });
    await fc.assert(fc.asyncProperty(steps, run), { seed: 16, numRuns: 15, endOnFailure: true });
    assert.ok(firewall.droppedBytes > 0);
  });

  it('uses NATS behind a firewall that drops it, says so once, and moves when it can', async () => {
    const firewall = await Firewall.start();
    firewall.drop();
    const { router, link: first, seen } = await link(behind(firewall));
    dial(router, 'echo');
    first.send('meanwhile');
    await eventually(() => seen.messages[0] === 'meanwhile');
    await eventually(() => firewall.connections >= 4);
    assert.deepEqual(router.countLinks(), { local: 0, direct: 0, nats: 2 });
    assert.equal(warnings().length, 1);
    assert.match(warnings()[0]!, new RegExp(`127.0.0.2, port ${firewall.port}: nothing comes`));
    assert.match(warnings()[0]!, /a --direct-host that is not loopback/);

    firewall.allow();
    firewall.reset();
    await eventually(() => router.countLinks().direct === 2);
    assert.equal(warnings().length, 1);
    assert.equal(logged.filter((line) => line.includes('directly again')).length, 1);
  });

  it('goes back to NATS with every message when a firewall starts to drop it', async () => {
    const firewall = await Firewall.start();
    const { router, link: one, seen } = await link(behind(firewall));
    await onLane(router, 'direct');
    one.send(0);
    await eventually(() => seen.messages.length === 1);
    firewall.drop();
    one.send(1);
    await eventually(() => one.silentMs >= 750);
    one.send(2, Buffer.alloc(1e6));
    await eventually(() => seen.messages.length === 3);
    assert.deepEqual([seen.messages, seen.closedAt], [[0, 1, 2], -1]);
    assert.equal(router.countLinks().nats, 1);
  });

  it('refuses a peer that answers with a certificate, and sends it nothing', async () => {
    const { cert, key } = await makeCertificate(`IP:${FORWARDED_HOST}`);
    const port = await freePort();
    let heard = 0;
    const files = { cert: readFileSync(cert), key: readFileSync(key) };
    const impostor = createTlsServer(files, (socket) => {
      socket.on('data', ({ length }) => (heard += length)).on('error', () => {});
    });
    await once(impostor.listen(port, FORWARDED_HOST), 'listening');
    defer(() => void impostor.close());
    const { router, link: one, seen } = await link(behind({ port }));
    one.send('hello');
    await eventually(() => warnings().length > 0 && seen.messages.length > 0);
    assert.match(warnings()[0]!, /certificate/);
    assert.deepEqual([heard, router.countLinks().direct], [0, 0]);
  });

  it('waits over NATS for a port of its range to come free', async () => {
    const port = await freePort();
    const holder = createServer().listen(port, '127.0.0.1');
    defer(() => void holder.close());
    await once(holder, 'listening');
    const { router, link: one, seen } = await link(on({ ports: [port, port] }));
    one.send('meanwhile');
    await eventually(() => seen.messages.length === 1);
    await eventually(() => assert.match(logged.join(), /every port of --direct-ports .* in use/));
    assert.equal(router.countLinks().nats, 1);
    holder.close();
    await onLane(router, 'direct');
  });

  it('opens no port in a process that is not asked to', async () => {
    const port = await freePort();
    const controller = await open(on({ ports: [port, port] }), { offersDirect: false });
    await controller.listen('echo', echo);
    const { seen } = dial(controller, 'echo');
    await eventually(() => seen.opened);
    assert.equal(await isListening(port), false);
  });

  it('outlasts NATS even to a blocked peer, and can fall back once NATS has returned', async () => {
    const firewall = await Firewall.start();
    const { peer, router, link: one, seen } = await linkToProcess(firewall);
    peer.kill('SIGSTOP');
    one.send(0);
    await nats.stop('SIGKILL');
    // The connections after the first are knocks, which the peer's machine answers.
    await eventually(() => router.fault !== undefined && firewall.connections >= 3);
    peer.kill('SIGCONT');
    await eventually(() => seen.messages.length === 1);

    await nats.start();
    await eventually(async () => {
      const other = dial(router, 'echo');
      await eventually(() => other.seen.opened || other.seen.closedAt >= 0);
      return other.seen.opened;
    });
    firewall.drop();
    one.send(1);
    firewall.reset();
    await eventually(() => seen.messages.length === 2);
    assert.deepEqual([seen.messages, seen.closedAt], [[0, 1], -1]);
  });

  it('closes when neither NATS nor the machine of its peer answers', async () => {
    const firewall = await Firewall.start();
    const { link: one, seen } = await linkToProcess(firewall);
    firewall.drop();
    firewall.refuse();
    const frame = one.send('into the void');
    await nats.stop('SIGKILL');
    await eventually(() => seen.closedAt === frame + 1);
  });

  it('notices a death of which no reset tells', async () => {
    const firewall = await Firewall.start();
    const { peer, seen } = await linkToProcess(firewall);
    firewall.drop();
    peer.kill('SIGKILL');
    await eventually(() => seen.closedAt >= 0);
  });

  it('counts what is sent after its peer has died as undelivered, and logs nothing', async () => {
    const peer = await echoProcess(on());
    const router = await open(on());
    const { link: one, seen } = dial(router, 'echo');
    await onLane(router, 'direct');
    peer.kill('SIGSTOP');
    one.send('may have arrived');
    await eventually(() => one.silentMs > 0);
    // With NATS frozen, the link stays in doubt for long enough to be written to.
    nats.kill('SIGSTOP');
    peer.kill('SIGKILL');
    await onLane(router, 'nats');
    const late = one.send('cannot have');
    await new Promise(setImmediate);
    nats.kill('SIGCONT');
    await eventually(() => seen.closedAt >= 0);
    assert.deepEqual([seen.closedAt, warnings()], [late, []]);
  });
});
