import assert from 'node:assert/strict';
import { CONTROLLER_ADDRESS } from '@troupe/protocol/control/messages';
import { connect } from 'nats';
import { defer } from '../../../test/support/cleanup.js';
import { eventually } from '../../../test/support/eventually.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { startNats } from '../../../test/support/servers.js';
import { Membership } from '../src/membership.js';
import { dial, logged, open } from './links.js';

describe('what another release may send', () => {
  it('is neither obeyed nor fenced by a member', async () => {
    const transport = await open({ kind: 'local', folder: new TemporaryFolder().root });
    let links = 0;
    await transport.listen(CONTROLLER_ADDRESS, (link) => {
      links++;
      link.send({ type: 'routes', routes: [], epoch: 5 });
      for (const epoch of [0, undefined, 9]) link.send({ type: 'novel', epoch });
      link.send({ type: 'orders', orders: [], epoch: 5 });
      return { message: () => link.send({ type: 'ack', epoch: 0 }), closed() {} };
    });
    const obeyed: string[] = [];
    const membership = new Membership(transport, {
      hello: (epoch) => ({ type: 'proxy', id: 'proxy', epoch, applications: [] }),
      report: () => ({ type: 'report', demand: [], series: [] }),
      obey: ({ type }) => obeyed.push(type),
    });
    defer(() => membership.leave());
    await eventually(() => obeyed.includes('orders'));
    assert.deepEqual([obeyed, links], [['routes', 'orders'], 1]);
  });

  it('gets no answer over NATS, and a bare handshake announces nothing', async () => {
    const { url } = await startNats();
    const transport = await open({ kind: 'nats', urls: [url], cluster: 'test' }, { name: 'us' });
    const peer = await connect({ servers: url });
    defer(() => peer.close());
    const heard: string[][] = [];
    peer.subscribe('troupe.test.*.them', {
      callback: (_error, { reply }) => heard.push(reply!.split('.').at(-1)!.split(':')),
    });
    await peer.flush();
    const { link, seen } = dial(transport, 'them');
    const [channel] = await eventually(() => heard[0] ?? false);
    const say = (packet: string) =>
      peer.publish('troupe.test.in.us', undefined, { reply: `troupe.test.in.them.~${packet}` });

    say(`${channel}:accept:0:0:0`);
    say(`${channel}:novel:9:0:0`);
    say('stranger:novel:0:0:0');
    peer.publish('troupe.test.in.us', 'no packet at all');
    say(`${channel}:probe:0:0:0`);
    await eventually(() => heard.some(([, kind]) => kind === 'ack'));
    const answers = heard
      .map(([, kind]) => kind)
      .filter((kind) => kind !== 'open' && kind !== 'probe');
    assert.deepEqual([answers, seen.closedAt, logged], [['ack'], -1, []]);
    assert.deepEqual([seen.opened, link.peerCan('witness')], [true, false]);
  });
});
