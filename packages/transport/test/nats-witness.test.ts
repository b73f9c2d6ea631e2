import assert from 'node:assert/strict';
import { connect } from 'nats';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { type Server, startNats } from '../../../test/support/servers.js';
import { Outage } from '../src/nats/nats-outage.js';
import { dial, echoProcess, log, open } from './links.js';

const settingsFor = ({ url }: Server) => ({ kind: 'nats' as const, urls: [url], cluster: 'test' });

/** A peer, a transport that vouches for it as its agent would, and a link to it from each caller. */
async function vouchedPeer(config: string, callers = 1) {
  const nats = await startNats({ config });
  const settings = settingsFor(nats);
  const [peer, agent] = await Promise.all([echoProcess(settings), open(settings)]);
  const exited = agent.vouch('echo');
  const transports = await Promise.all(Array.from({ length: callers }, () => open(settings)));
  const links = transports.map((transport) => dial(transport, 'echo'));
  await eventually(() => links.every(({ seen }) => seen.opened));
  return { nats, peer, agent, exited, transports, links };
}

async function subscribeTo(subject: string, { url }: Server) {
  const client = await connect({ servers: url });
  defer(() => client.close());
  const subscription = client.subscribe(subject, { callback() {} });
  await client.flush();
  return subscription;
}

describe('a peer that has a witness', () => {
  // Each has four callers, since loopback sockets alone can hold one caller's whole window.
  const limits = {
    WriteDeadline: 'write_deadline: "300ms"',
    MaxPending: 'write_deadline: "3s", max_payload: 64KB, max_pending: 128KB',
  };
  for (const [limit, config] of Object.entries(limits)) {
    it(`loses nothing when it is blocked past the server's ${limit}`, async () => {
      const { nats, peer, links } = await vouchedPeer(config, 4);
      const questions = await subscribeTo('troupe.test.for.echo', nats);
      peer.kill('SIGSTOP');
      for (const { link } of links) link.send('large', Buffer.alloc(5e6));
      await eventually(() => nats.process.output.includes(`Slow Consumer Detected: ${limit}`));
      await eventually(() => links.every(({ link }) => link.silentMs === Number.POSITIVE_INFINITY));
      // Far more retries than a peer with no witness gets.
      const enough = questions.getReceived() + 15 * links.length;
      await eventually(() => questions.getReceived() > enough);

      peer.kill('SIGCONT');
      await eventually(() => links.every(({ seen }) => seen.bodies[0]?.length === 5e6));
      for (const { seen } of links)
        assert.deepEqual([seen.messages, seen.closedAt], [['large'], -1]);
    });
  }

  it('is known to be dead although someone subscribes to everything', async () => {
    const { nats, peer, exited, transports, links } = await vouchedPeer('');
    const { link, seen } = links[0]!;
    await subscribeTo('>', nats);
    await peer.stop('SIGKILL');
    await eventually(() => link.silentMs >= 750);
    assert.equal(seen.closedAt, -1, 'Nothing bounces');
    exited();
    await eventually(() => seen.closedAt >= 0);

    const late = dial(transports[0]!, 'echo');
    late.link.send('too late');
    await eventually(() => late.seen.closedAt === 0);
  });

  it('is given up once its witness has gone too', async () => {
    const { peer, agent, links } = await vouchedPeer('');
    await agent.close();
    await peer.stop('SIGKILL');
    await eventually(() => links[0]!.seen.closedAt >= 0);
  });
});

describe('an outage', () => {
  it('does not count the time in which its process was blocked', async () => {
    let graceIsOver = false;
    const failure = { cause: 'the connection closed', refused: false };
    const outage = new Outage(failure, () => (graceIsOver = true), log);
    defer(() => outage.end());
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1600);
    await eventually(() => outage.elapsedMs > 1);
    assert.deepEqual([graceIsOver, outage.fault], [false, undefined]);
    await eventually(() => graceIsOver);
    assert.equal(outage.fault, 'NATS cannot be reached: the connection closed.');
  });
});
