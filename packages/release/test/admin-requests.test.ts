import assert from 'node:assert/strict';
import { ServeError } from '@troupe/shared/errors/serve-error';
import fc from 'fast-check';
import { scaledCount } from '../src/spec/count.js';
import {
  parseApplicationName,
  parseRelease,
  parseScaleRequest,
} from '../src/spec/parse-requests.js';
import { described, releaseOf } from './manifests.js';

const badRequest = (message: RegExp) => ({ status: 400, message });

function sentRelease() {
  const image = { kind: 'file', types: ['image/*'], maxBytes: 9 } as const;
  const apis = [
    { name: 'x', streams: false, input: { kind: 'fields', fields: { image } } as const },
  ];
  const front = described('A', {
    dependencies: ['B'],
    surface: { apis, hasCall: false, hasFetch: true },
    options: { autoscaling: { maxReplicas: 3 }, env: { K: 'v' }, userConfig: { a: [null] } },
  });
  const back = described('B', { options: { actor: {}, resources: { gpu: 0.5 } } });
  return JSON.parse(JSON.stringify(releaseOf([front, back], { args: { n: 1 } }).release));
}

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => [
    [key],
    ...pathsIn(child).map((path) => [key, ...path]),
  ]);
}

describe('a release sent to the admin API', () => {
  it('passes unchanged if makeRelease made it', () => {
    assert.deepEqual(parseRelease(sentRelease()), sentRelease());
  });

  const cases: [(release: any) => unknown, RegExp][] = [
    [(r) => (r.build.module = '../outside.ts'), /"build.module".*inside/],
    [(r) => (r.build.module = '/etc/app.ts'), /"build.module".*inside/],
    [(r) => (r.build.source.hash = '../x'), /SHA-256/],
    [(r) => (r.build.id = 'a b'), /hexadecimal/],
    [(r) => (r.routePrefix = '/a/'), /routePrefix/],
    [(r) => (r.routePrefix = '/-'), /proxy's own/],
    [(r) => (r.ingress = 'C'), /"C" that it does not have/],
    [(r) => r.deployments.pop(), /"B" that it does not have/],
    [(r) => r.deployments.push(r.deployments[1]), /two deployments/],
    [(r) => (r.deployments[0].count.minReplicas = 9), /above "maxReplicas"/],
    [(r) => (r.deployments[1].idempotent = true), /both "idempotent" and "actor"/],
    [(r) => delete r.deployments[0].requestTimeoutMs, /requestTimeoutMs.* is missing/],
    [(r) => (r.build.args = JSON.parse(`${'['.repeat(9000)}${']'.repeat(9000)}`)), /nested/],
  ];
  for (const [spoil, message] of cases) {
    it(`is refused with ${message}`, () => {
      const release = sentRelease();
      spoil(release);
      assert.throws(() => parseRelease(release), badRequest(message));
    });
  }

  it('passes or gets a 400, whatever any one field holds', () => {
    const paths = fc.constantFrom(...pathsIn(sentRelease()));
    const property = fc.property(paths, fc.jsonValue({ maxDepth: 2 }), (path, value) => {
      const release = sentRelease();
      path.slice(0, -1).reduce((at, key) => at[key], release)[path.at(-1)!] = value;
      try {
        parseRelease(release);
      } catch (error) {
        assert.ok(error instanceof ServeError && error.status === 400, String(error));
      }
    });
    fc.assert(property, { seed: 5, numRuns: 500 });
    for (const body of [undefined, null, 1, []])
      assert.throws(() => parseRelease(body), { status: 400 });
  });
});

describe('a scale request', () => {
  it('is a count, or bounds', () => {
    for (const request of [
      { replicas: 0 },
      { minReplicas: 0 },
      { minReplicas: 1, maxReplicas: 2 },
    ]) {
      assert.deepEqual(parseScaleRequest(request), request);
    }
    assert.throws(() => parseScaleRequest({ replicas: -1 }), badRequest(/0 to 10000, not -1/));
    assert.throws(() => parseScaleRequest({ replica: 1 }), badRequest(/Did you mean "replicas"/));
    assert.throws(() => parseScaleRequest({}), badRequest(/either/));
    assert.throws(() => parseScaleRequest({ replicas: 1, maxReplicas: 2 }), badRequest(/either/));
    assert.throws(() => parseScaleRequest(null), badRequest(/must be an object/));
  });

  it("moves the bounds and keeps the autoscaler's other settings", () => {
    const settings = { targetOngoingRequests: 7, windowMs: 1, downscaleDelayMs: 2 };
    const current = { minReplicas: 2, maxReplicas: 4, ...settings };
    assert.deepEqual(scaledCount(current, { minReplicas: 0 }, 32), { ...current, minReplicas: 0 });
    assert.equal(scaledCount(current, { replicas: 0 }, 32), 0);
    assert.throws(() => scaledCount(current, { maxReplicas: 1 }, 32), badRequest(/\(2\).*\(1\)/));
  });

  it('starts autoscaling only with a maximum', () => {
    assert.deepEqual(
      Object.values(scaledCount(3, { maxReplicas: 5 }, 8)),
      [1, 5, 4, 30_000, 300_000],
    );
    assert.throws(() => scaledCount(3, { minReplicas: 1 }, 8), badRequest(/--max/));
  });
});

describe("an application's name", () => {
  it('is short and plain', () => {
    assert.equal(parseApplicationName('my-app_2.x'), 'my-app_2.x');
    for (const name of ['', '..', 'a/b', 'a b', 'x'.repeat(65)]) {
      assert.throws(() => parseApplicationName(name), badRequest(/up to 64 letters/));
    }
  });
});
