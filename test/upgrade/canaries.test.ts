import assert from 'node:assert/strict';
import { Load, Probe } from '../faults/probe.js';
import { emptyCluster, eventually } from '../support/index.js';
import { NEW, OLD, useLastRelease, type Version } from './versions.js';

describe('a canary beside the last release', function () {
  this.timeout(180_000);
  useLastRelease();

  it('is refused by an old proxy or controller, and pauses while an old controller leads', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    const probe = new Probe();
    const canary = () => ['deploy', probe.configure({ version: 'b', back: {} }), '--canary', '50'];
    await cluster.controller();
    const [oldProxy] = await Promise.all([cluster.proxy(OLD), cluster.agent('behind', OLD)]);
    await probe.deploy(cluster, { version: 'a', back: {} });
    const refused = await cluster.cli(canary());
    assert.equal(refused.code, 1);
    assert.match(refused.stderr, /on proxy-\w+ cannot send requests to a canary. Upgrade it/);

    await oldProxy.stop();
    await cluster.proxy();
    await cluster.command(canary());
    const load = new Load(cluster, 1);
    const answers = async (...versions: string[]): Promise<void> => {
      const latest = () => new Set(load.replies.slice(-40).map(({ version }) => version));
      await load.flows();
      await eventually(() => assert.deepEqual([...latest()].sort(), versions));
    };
    const handOverTo = async ({ cli }: Version): Promise<void> => {
      await cluster.main.stop();
      await cluster.controller({ cli });
    };
    await answers('a', 'b');

    await handOverTo(OLD);
    await answers('a');
    await cluster.settled('Front', 1);
    assert.match(
      (await cluster.status()).applications[0]!.message,
      /still serving. It is a canary, which this/,
    );
    assert.match((await cluster.cli(canary())).stderr, /older Troupe, which cannot run a canary/);

    await handOverTo(NEW);
    await answers('a', 'b');
    await cluster.command(['rollback'], OLD);
    await answers('a');
    await load.finish();
    assert.ok(load.replies.every(({ version, back }) => version === back?.version));
  });
});
