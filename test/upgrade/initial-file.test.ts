import assert from 'node:assert/strict';
import { emptyCluster, eventually } from '../support/index.js';
import { Project } from './project.js';
import { NEW, OLD, useLastRelease } from './versions.js';

// Compose starts its controller this way. No agent is needed to see which release is asked for.
describe('a controller that gets the same --initial application after an upgrade', function () {
  this.timeout(180_000);
  useLastRelease();

  it('leaves alone what was deployed over that application', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    const project = new Project();
    const targetOf = (application: string) =>
      eventually(async () => {
        const { applications } = await cluster.status();
        return applications.find(({ name }) => name === application)?.targetRelease ?? false;
      });

    await cluster.controller({ cli: OLD.cli, args: ['--initial', project.edition('initial')] });
    const initial = await targetOf('shop');
    await cluster.command(['deploy', new Project().edition('by hand'), '--no-wait'], OLD);
    const byHand = await targetOf('shop');
    assert.notEqual(byHand, initial);

    await cluster.main.stop();
    // Applications are deployed in order, so `shop` has had its turn once `marker` is there.
    const args = ['--initial', project.edition('initial', 'marker')];
    await cluster.controller({ cli: NEW.cli, args });
    await targetOf('marker');
    assert.equal(await targetOf('shop'), byHand);
  });
});
