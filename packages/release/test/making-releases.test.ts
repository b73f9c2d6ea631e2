import assert from 'node:assert/strict';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { described, releaseOf } from './manifests.js';

function specOf(options: any, override?: any) {
  const overrides = override ? [{ name: 'A', locate: (path) => `at ${path}`, ...override }] : [];
  return releaseOf([described('A', { options })], { overrides }).release.deployments[0]!;
}

function refusal(make: () => unknown): string {
  try {
    make();
  } catch (error) {
    assert.ok(error instanceof OperatorError, String(error));
    return error.message;
  }
  assert.fail('It was accepted.');
}

describe('defaults', () => {
  it('fills in every option', () => {
    const { revision, ...spec } = specOf({ replicas: undefined });
    assert.match(revision, /^[\da-f]{12}$/);
    assert.deepEqual(spec, {
      name: 'A',
      dependencies: [],
      depth: 0,
      count: 1,
      maxOngoingRequests: 32,
      maxQueuedRequests: 1024,
      requestTimeoutMs: 60_000,
      idempotent: false,
      env: {},
      resources: {},
      startupTimeoutMs: 600_000,
      healthCheckPeriodMs: 10_000,
      healthCheckTimeoutMs: 30_000,
      gracefulShutdownTimeoutMs: 20_000,
    });
    assert.deepEqual(specOf({ multiplex: {} }).multiplex, { maxPerReplica: 3 });
    assert.deepEqual(specOf({ actor: {}, idempotent: false }).actor, { idleTimeoutMs: 300_000 });
    assert.deepEqual(specOf({ autoscaling: { maxReplicas: 4 }, maxOngoingRequests: 5 }).count, {
      minReplicas: 1,
      maxReplicas: 4,
      targetOngoingRequests: 2.5,
      windowMs: 30_000,
      downscaleDelayMs: 300_000,
    });
  });

  it('keeps zeros and nulls that were meant', () => {
    const spec = specOf({ replicas: 0, maxQueuedRequests: 0, userConfig: null });
    assert.deepEqual([spec.count, spec.maxQueuedRequests, spec.userConfig], [0, 0, null]);
  });

  it('makes room for two of the largest batch, and warns of caps that starve one', () => {
    const batches = [{ method: 'score', maxSize: 64, countsRequests: true }];
    const alone = releaseOf([described('M', { batches })]);
    assert.deepEqual([alone.release.deployments[0]!.maxOngoingRequests, alone.warnings], [128, []]);

    const options = { maxOngoingRequests: 8 };
    const capped = releaseOf([described('M', { batches, options })]);
    assert.match(capped.warnings.join(), /M\.score takes batches of 64.*is 8.*never fill.*128/);
    const byRows = [{ ...batches[0]!, countsRequests: false }];
    assert.deepEqual(releaseOf([described('M', { batches: byRows, options })]).warnings, []);

    const behind = (replicas: number) => {
      const front = described('Front', { dependencies: ['M'], options: { replicas } });
      return releaseOf([front, described('M', { batches })]).warnings;
    };
    assert.match(behind(1).join(), /only 32 requests run at once in Front/);
    assert.deepEqual(behind(2), []);
  });

  it('gives each deployment its longest chain, also in a cycle', () => {
    const depths = (graph: Record<string, string>) =>
      releaseOf(
        Object.entries(graph).map(([name, to]) => described(name, { dependencies: [...to] })),
      ).release.deployments.map(({ depth }) => depth);
    assert.deepEqual(depths({ A: 'DB', B: 'C', C: 'D', D: '' }), [0, 1, 2, 3]);
    assert.deepEqual(depths({ A: 'B', B: 'BC', C: 'ABD', D: '' }), [0, 1, 2, 3]);
  });

  it('normalises the route prefix', () => {
    const prefixOf = (routePrefix: string) =>
      releaseOf([described('A')], { routePrefix }).release.routePrefix;
    assert.deepEqual(['/', '//', 'a', '/a//b.c/', '/-a'].map(prefixOf), [
      '/',
      '/',
      '/a',
      '/a/b.c',
      '/-a',
    ]);
    for (const bad of ['', '/-', '/-/x', '/a b', '/a?x', '/*', '/:id', '/a/..', 'http://x/a']) {
      assert.match(
        refusal(() => prefixOf(bad)),
        /^The route prefix .* must/,
      );
    }
  });
});

describe('options that are refused', () => {
  const cycle: any = {};
  cycle.self = cycle;
  const cases: [unknown, RegExp][] = [
    [{ replica: 2 }, /^app.ts: unknown key "replica" in deployment A. Did you mean "replicas"\?$/],
    [{ num_replicas: 2 }, /Did you mean "replicas"/],
    [{ requestTimeout: 2 }, /Did you mean "requestTimeoutMs"/],
    [{ maxReplicas: 2 }, /belongs under "autoscaling"/],
    [{ autoscaling: { max_replicas: 2 } }, /in "autoscaling" in deployment A.*"maxReplicas"/],
    [{ colour: 1 }, /The keys here are: name, replicas,/],
    [{ replicas: -1 }, /"replicas" in deployment A must be a whole number from 0 to 10000, not -1/],
    [{ replicas: 10_001 }, /not 10001/],
    [{ replicas: 1.5 }, /not 1.5/],
    [{ replicas: '2' }, /not "2"/],
    [{ replicas: Number.NaN }, /not NaN/],
    [{ replicas: 1, autoscaling: { maxReplicas: 2 } }, /both "replicas" and "autoscaling"/],
    [{ autoscaling: {} }, /needs "maxReplicas"/],
    [{ autoscaling: { minReplicas: 3, maxReplicas: 2 } }, /\(3\) is above "maxReplicas" \(2\)/],
    [{ autoscaling: { maxReplicas: 2, targetOngoingRequests: 0 } }, /above 0, not 0/],
    [{ actor: {}, idempotent: true }, /both "idempotent" and "actor"/],
    [{ actor: {}, multiplex: {} }, /both "actor" and "multiplex"/],
    [{ actor: true }, /must be an object/],
    [{ idempotent: ['scroe'] }, /names "scroe".*Did you mean "score"/],
    [{ idempotent: 'score' }, /true, false or a list/],
    [{ userConfig: { at: [new Date()] } }, /"userConfig.at\[0\]".*JSON.*instance of Date/],
    [{ userConfig: cycle }, /a cycle/],
    [{ userConfig: { limit: Number.POSITIVE_INFINITY } }, /Infinity/],
    [{ userConfig: () => {} }, /a function/],
    [{ resources: { gpu: 1.5 } }, /"resources.gpu".*share of one device/],
    [{ resources: { gpu: -1 } }, /0 or more, not -1/],
    [{ maxOngoingRequests: 0 }, /1 or more, not 0/],
    [{ requestTimeoutMs: 2 ** 31 }, /milliseconds from 1 to 2147483647/],
    [{ requestTimeoutMs: Number.POSITIVE_INFINITY }, /not Infinity/],
    [{ env: { KEY: undefined } }, /"env.KEY" in deployment A is missing/],
    [null, /deployment A must be an object/],
  ];
  for (const [options, message] of cases) {
    it(String(message), () =>
      assert.match(
        refusal(() => specOf(options)),
        message,
      ),
    );
  }

  it('never quotes a value from env', () => {
    const envs = [
      { K: 4242 },
      { K: '4242\0' },
      { 'K=4242': '' },
      'K=4242',
      ['K=4242'],
      { K: ['4242'] },
    ];
    for (const env of envs) {
      const message = refusal(() => specOf({ env }));
      assert.match(message, /"env/);
      assert.doesNotMatch(message, /4242/);
    }
  });

  it('checks the names of deployments', () => {
    for (const name of ['', 'a b', 'a/b', '.a', '-a', 'a\n', 'x'.repeat(65)]) {
      assert.match(
        refusal(() => releaseOf([described(name)])),
        /up to 64 letters/,
      );
    }
    assert.equal(releaseOf([described('$a_b.c-1')]).release.ingress, '$a_b.c-1');
  });
});

describe('overrides', () => {
  it('displace one kind of count with the other', () => {
    assert.equal(specOf({ autoscaling: { maxReplicas: 4 } }, { replicas: 0 }).count, 0);
    const { count } = specOf({ replicas: 2 }, { autoscaling: { maxReplicas: 4 } });
    assert.equal((count as any).maxReplicas, 4);
  });

  it('merge env, resources and autoscaling, and replace userConfig', () => {
    const autoscaling = { maxReplicas: 4 };
    const spec = specOf(
      { env: { A: '1', B: '1' }, resources: { gpu: 1 }, userConfig: { a: 1 }, autoscaling },
      { env: { B: '2' }, resources: { gpu: 0 }, userConfig: {}, autoscaling: { minReplicas: 0 } },
    );
    assert.deepEqual([spec.env, spec.resources, spec.userConfig], [{ A: '1', B: '2' }, {}, {}]);
    assert.deepEqual(Object.values(spec.count).slice(0, 2), [0, 4]);
  });

  it('are blamed, at their key, for what they break', () => {
    const code = { autoscaling: { minReplicas: 3, maxReplicas: 4 }, idempotent: true };
    const lowered = refusal(() => specOf(code, { autoscaling: { maxReplicas: 2 } }));
    assert.match(lowered, /^at autoscaling,maxReplicas: "minReplicas" \(3\) is above/);
    assert.match(
      refusal(() => specOf(code, { actor: {} })),
      /^at actor: /,
    );
    assert.match(
      refusal(() => specOf({ idempotent: ['x'] }, { replicas: 2 })),
      /^app.ts: /,
    );
    assert.equal(
      refusal(() => specOf({}, { name: 'a' })),
      'at name: the application has no deployment "a". Did you mean "A"? The deployments are: A.',
    );
  });
});

describe('what a change restarts', () => {
  const idsOf = (options: any, more = {}) => {
    const { release } = releaseOf([described('A', { options })], more);
    return { id: release.id, build: release.build.id, revision: release.deployments[0]!.revision };
  };
  const plain = idsOf({});

  it('nothing, for settings that a replica takes live', () => {
    const live = [
      { replicas: 3 },
      { userConfig: 1 },
      { maxOngoingRequests: 1 },
      { idempotent: true },
    ];
    for (const ids of [
      ...live.map((options) => idsOf(options)),
      idsOf({}, { routePrefix: '/a' }),
    ]) {
      assert.deepEqual([ids.revision, ids.build], [plain.revision, plain.build]);
      assert.notEqual(ids.id, plain.id);
    }
  });

  it('the deployment, for what is fixed when a process starts', () => {
    for (const options of [
      { env: { A: '' } },
      { resources: { gpu: 1 } },
      { actor: {} },
      { multiplex: {} },
    ]) {
      assert.equal(idsOf(options).build, plain.build);
      assert.notEqual(idsOf(options).revision, plain.revision);
    }
  });

  it('everything, for other files, arguments or module, but not for another origin', () => {
    const source = { kind: 'snapshot', hash: 'a'.repeat(64), origin: '/elsewhere' };
    assert.deepEqual(idsOf({}, { source }), plain);
    const changes = [{ source: { ...source, hash: 'b' } }, { args: { a: 1 } }, { module: 'b.ts' }];
    for (const change of changes) assert.notEqual(idsOf({}, change).revision, plain.revision);
  });
});
