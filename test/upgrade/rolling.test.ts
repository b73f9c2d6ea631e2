import { RollingCluster } from './rolling-cluster.js';
import { NEW, OLD, useLastRelease } from './versions.js';

describe('a cluster under traffic whose processes are replaced one at a time', function () {
  this.timeout(600_000);
  useLastRelease();

  // Between them, the two orders set each role of one version against each role of the other.
  it('fails no request on the way up by role, or on the way back by machine', async () => {
    const cluster = await RollingCluster.start();

    await cluster.replace(NEW, 'controller-a', 'controller-b', 'agent-a');
    await cluster.deployAcrossVersions(OLD);
    // The new Front calls the new Counter directly, and the old one over NATS.
    await cluster.hasLinks({ direct: 1, nats: 1 });
    await cluster.replace(NEW, 'agent-b', 'proxy-a', 'proxy-b');
    await cluster.runsOnly(NEW);
    await cluster.hasLinks({ direct: 8 });

    await cluster.replace(OLD, 'proxy-a', 'agent-a', 'controller-a', 'controller-b');
    await cluster.rollBackAcrossVersions(NEW);
    // So does the new proxy with the two Fronts. Old routers reach the new replicas all the while.
    await cluster.hasLinks({ direct: 2, nats: 2 });
    await cluster.replace(OLD, 'agent-b', 'proxy-b');
    await cluster.runsOnly(OLD);

    await cluster.finish();
  });
});
