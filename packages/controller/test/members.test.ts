import assert from 'node:assert/strict';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import { createLogger } from '@troupe/shared/log/logger';
import type { Link, Transport } from '@troupe/transport/transport';
import { findUnmetNeeds, type Need } from '../src/decide/needs.js';
import { Reconciler } from '../src/reconciler.js';
import { release } from './simulated-cluster.js';

const REPORT = { type: 'report', demand: [], series: [], replicas: [], draining: false, logs: [] };

describe('members of other versions', () => {
  let reconciler: Reconciler;

  beforeEach(() => {
    const settings = { adoptionMs: 0, probationMs: 0, nodeTimeoutMs: 60_000 };
    const log = createLogger('error', () => {});
    reconciler = new Reconciler(settings, { downMs: 0 } as Transport, undefined, log);
  });

  /** An agent with no version is of the first release, and announces no capability. */
  function join(node: string, version?: string) {
    const sent: unknown[] = [];
    const send = (message: unknown) => sent.push(message);
    const link = { send, close() {}, peerCan: () => !!version };
    const handlers = reconciler.members.accept(link as unknown as Link<unknown>);
    const say = (message: any) => handlers.message(message, EMPTY_BODY);
    const hello = { type: 'agent', id: node, epoch: 0, node, version, resources: {} };
    say({ ...hello, applications: [], orders: [], fromTheFuture: 1 });
    say({ ...REPORT, fromTheFuture: 1 });
    return { say, sent };
  }

  it('have their unknown kinds and fields ignored', () => {
    const { say, sent } = join('a', '9.0.0');
    const before = reconciler.status();
    assert.deepEqual(before.nodes, [
      { name: 'a', resources: {}, draining: false, version: '9.0.0' },
    ]);
    say({ type: 'gossip' });
    say({ ...REPORT, type: 'forecast', draining: true });
    assert.deepEqual(reconciler.status(), before);
    assert.deepEqual(sent, [{ type: 'ack', epoch: 0 }]);
  });

  it('have their faults shown for as long as they report them, the same one once', () => {
    const agents = [join('a', '1'), join('b', '1')];
    for (const { say } of agents) say({ ...REPORT, faults: ['Redis is down.'] });
    const problem = { source: 'node a and 1 more', message: 'Redis is down.' };
    assert.deepEqual(reconciler.status().problems, [problem]);
    for (const { say } of agents) say(REPORT);
    assert.deepEqual(reconciler.status().problems, []);
  });

  it('get changes only if they can apply them, and the whole again on a new link', async () => {
    const [old, recent] = [join('old'), join('new', '1')];
    reconciler.lead(1);
    reconciler.status();
    await reconciler.operations.deploy('app', release('v1', { Model: { replicas: 2 } }));
    reconciler.status();
    const returned = join('new', '1');
    reconciler.status();
    await reconciler.stop();
    const orders = ({ sent }: { sent: any[] }) =>
      sent.filter(({ type, of = type }) => of === 'orders').map(({ type }) => type);
    assert.deepEqual([old, recent, returned].map(orders), [
      ['orders', 'orders'],
      ['orders', 'change'],
      ['orders'],
    ]);
  });

  it('are named in a warning if they would cut a long drain short', async () => {
    join('old');
    join('new', '1');
    const { operations } = reconciler;
    const { warnings } = await operations.deploy('app', release('v1', { Model: {} }));
    assert.match(`${warnings}`, /^The Troupe on node old gives .* only 20 s/);
    const bounded = release('v2', { Model: { gracefulShutdownTimeoutMs: 5000 } });
    assert.deepEqual(await operations.deploy('app', bounded), { release: bounded.id });
  });

  it('are named in a refusal if they lack what a release requires', () => {
    join('old');
    join('new', '1');
    const need: Need = {
      capability: 'witness',
      role: 'agent',
      required: true,
      otherwise: 'cannot',
    };
    assert.deepEqual(findUnmetNeeds([need, { ...need, role: 'proxy' }], reconciler.members.all), {
      refusals: ['The Troupe on node old cannot. Upgrade it.'],
      warnings: [],
    });
  });
});
