import assert from 'node:assert/strict';
import type { CanaryRoute, IngressRoute, Route } from '@troupe/protocol/control/routes';
import { Canaries } from '../src/canary/canaries.js';

function side(release: string): IngressRoute {
  const surface = { apis: [], hasCall: true, hasFetch: false };
  const route = { application: 'app', replicas: [release] } as Route;
  return { routePrefix: '/', release, surface, ready: true, route };
}

function routes(canary?: Partial<CanaryRoute>): IngressRoute[] {
  const whole = canary && { ...side(canary.release ?? 'new'), percent: 10, step: '1', ...canary };
  return [{ ...side('old'), ...(whole && { canary: whole }) }];
}

class StandInRouter {
  outstanding = 0;
  isRetired = false;
  constructor(public route: Route) {}
  update(route: Route): void {
    this.route = route;
  }
  retire(): void {
    this.isRetired = true;
  }
  takeDemand(): void {}
}

describe("a proxy's canaries", () => {
  let routers: StandInRouter[];
  let canaries: Canaries;

  beforeEach(() => {
    routers = [];
    canaries = new Canaries(
      (route) => routers[routers.push(new StandInRouter(route)) - 1] as never,
    );
  });

  const visit = (canary: Partial<CanaryRoute>, headers = {}) =>
    canaries.update(routes(canary))[0]!.split!.choose(headers, () => 'call');

  it('divide sessions by the share, however alike their names are', () => {
    for (const percent of [0, 1, 10, 50, 100]) {
      const { split } = canaries.update(routes({ percent }))[0]!;
      let chosen = 0;
      for (let user = 0; user < 20_000; user++) {
        const { side } = split!.choose({ 'x-troupe-session': `user-${user}` }, () => 'call');
        if (side.name === 'canary') chosen++;
      }
      assert.ok(Math.abs(chosen / 200 - percent) <= Math.min(1, percent / 4), `${chosen}`);
    }
  });

  it('leave requests to the serving release while replicas are down, and keep the counts', () => {
    const lost = visit({ percent: 100 });
    assert.equal(canaries.update(routes({ ready: false }))[0]!.split, undefined);
    assert.deepEqual(routers[0]!.route.replicas, ['old']);
    lost.saw({ status: 502 });
    lost.end('abort');

    canaries.update(routes({}));
    assert.deepEqual(
      routers.map(({ route }) => route.replicas),
      [['new']],
    );
    assert.equal(canaries.reports()[0]!.canary.errors, 1);
    canaries.update(routes({ step: '2' }));
    assert.equal(canaries.reports()[0]!.canary.errors, 0);
  });

  it('keep the router of one that has ended until its calls are over, and no longer', () => {
    const uploading = visit({ percent: 100 });
    routers[0]!.outstanding = 1;
    canaries.update(routes());
    canaries.takeDemand();
    assert.deepEqual([routers[0]!.route.replicas, routers[0]!.isRetired], [['old'], false]);
    routers[0]!.outstanding = 0;
    canaries.takeDemand();
    assert.deepEqual([routers[0]!.isRetired, uploading.router], [true, undefined]);
    assert.deepEqual(canaries.reports(), []);
  });

  it('keep the metrics of the serving release and of the last few canaries', async () => {
    for (let run = 0; run < 20; run++) canaries.update(routes({ release: `new-${run}` }));
    const releases = (await canaries.metrics.read()).map(({ labels }) => labels.release);
    assert.deepEqual([releases.length, ...releases.slice(-2)], [8, 'old', 'new-19']);
  });
});
