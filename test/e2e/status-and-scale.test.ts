import assert from 'node:assert/strict';
import {
  eventually,
  expectError,
  fixture,
  freePort,
  isAlive,
  onBothTransports,
  troupe,
  useCluster,
} from '../support/index.js';

onBothTransports('troupe status and troupe scale', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('core/http.ts'),
    args: ['--name', 'shop', '--route-prefix', '/shop'],
  });

  it('prints the status as JSON', async () => {
    const { applications, nodes, proxies } = JSON.parse(
      await cluster.command(['status', '--json']),
    );
    const [{ name, routePrefix, release, status, message, deployments }] = applications;
    assert.deepEqual(
      [name, routePrefix, status, typeof message],
      ['shop', '/shop', 'RUNNING', 'string'],
    );
    assert.match(release, /\w/);
    const [deployment] = deployments;
    assert.deepEqual(
      [deployment.name, deployment.status, deployment.targetReplicas],
      ['Http', 'HEALTHY', 1],
    );
    const [{ id, state, node, pid, ongoing }] = deployment.replicas;
    assert.deepEqual([state, node, ongoing], ['RUNNING', nodes[0].name, 0]);
    assert.equal(id, (await cluster.call('/shop/context')).replicaId);
    assert.ok(cluster.main.descendants().includes(pid));
    assert.deepEqual([nodes[0].resources, proxies.map(({ id }) => typeof id)], [{}, ['string']]);
  });

  it('prints the status for people, with no colour in a pipe', async () => {
    const [replica] = await cluster.replicas('Http');
    const text = await cluster.command(['status']);
    for (const word of ['shop', 'RUNNING', 'Http', 'HEALTHY', replica!.id]) {
      assert.ok(text.includes(word), `no ${word} in\n${text}`);
    }
    assert.ok(!text.includes('\u001b'));
  });

  it('scales up and waits, and every replica gets requests', async () => {
    await cluster.command(['scale', 'shop/Http', '3']);
    const unused = new Set((await cluster.replicas('Http')).map(({ id }) => id));
    assert.equal(unused.size, 3);
    await eventually(async () => {
      unused.delete((await cluster.call('/shop/context')).replicaId);
      return unused.size === 0;
    });
  });

  it('scales down under load, and fails no request', async () => {
    const before = await cluster.replicas('Http');
    let scaling = true;
    const client = async () => {
      for (let n = 0; scaling; n++) assert.equal(await cluster.call('/shop/echo', n), n);
    };
    const scale = cluster.command(['scale', 'Http', '1']).finally(() => {
      scaling = false;
    });
    await Promise.all([scale, client(), client(), client()]);
    await cluster.settled('Http', 1);
    await eventually(() => before.filter(({ pid }) => isAlive(pid)).length === 1);
  });

  it('refuses a count that makes no sense, and changes nothing', async () => {
    for (const count of [['-1'], ['1.5'], ['many'], [], ['--min', '3', '--max', '2']]) {
      const { code, stderr } = await cluster.cli(['scale', 'Http', ...count]);
      assert.equal(code, 2, `scale Http ${count}: ${stderr}`);
      assert.match(stderr, /whole number|count|replicas|--m(in|ax)/i);
    }
    const path = '/api/applications/shop/deployments/Http/scale';
    for (const body of ['{"replicas":-1}', '{"replicas":"2"}', '{"replicas":', 'null', '{}']) {
      const headers = { 'content-type': 'application/json' };
      await expectError(cluster.admin(path, { method: 'POST', headers, body }), 400);
    }
    assert.equal((await cluster.deployment('Http')).targetReplicas, 1);
  });

  it('names the known deployments when asked for another', async () => {
    for (const [name, known] of [
      ['Htp', /Http/],
      ['shop/Htp', /Http/],
      ['store/Http', /shop/],
    ] as const) {
      const { code, stderr } = await cluster.cli(['scale', name, '2']);
      assert.equal(code, 1);
      assert.match(stderr, known);
    }
  });

  it('switches to autoscaling with --min and --max, and back with a count', async () => {
    await cluster.command(['scale', 'Http', '--min', '1', '--max', '4']);
    assert.deepEqual((await cluster.deployment('Http')).autoscaling, {
      minReplicas: 1,
      maxReplicas: 4,
    });
    await cluster.command(['scale', 'Http', '1']);
    assert.equal((await cluster.deployment('Http')).autoscaling, undefined);
  });

  it('answers 503 at a count of 0, and serves again after scaling up', async () => {
    await cluster.command(['scale', 'Http', '0']);
    await cluster.settled('Http', 0);
    const response = await cluster.post('/shop/echo', 1, {
      headers: { 'x-request-timeout-ms': '5000' },
    });
    assert.ok(response.headers.has('retry-after'));
    await expectError(response, 503, 'unavailable');
    await cluster.command(['scale', 'Http', '1']);
    assert.equal(await cluster.call('/shop/echo', 1), 1);
  });
});

describe('exit codes', () => {
  it('is 2 for wrong usage, with the cause and no stack', async () => {
    const usages = [
      [['statsu'], /status/],
      [['run'], /missing/i],
      [['status', '--jsn'], /--json/],
      [['start', '--port', '70000'], /--port/],
      [['start', '--log-level', 'loud'], /debug/],
      [['agent'], /--nats/],
      [['agent', '--nats', 'nats://127.0.0.1:1', '--resources', 'gpu'], /--resources/],
    ] as const;
    for (const [args, cause] of usages) {
      const { code, stderr } = await troupe(args);
      assert.equal(code, 2, `troupe ${args.join(' ')}: ${stderr}`);
      assert.match(stderr, cause);
      assert.doesNotMatch(stderr, /^\s+at /m);
    }
  });

  it('is 1 when there is no controller, with the address that was tried', async () => {
    const address = `http://127.0.0.1:${await freePort()}`;
    const { code, stderr } = await troupe(['status', '--address', address]);
    assert.equal(code, 1);
    assert.ok(stderr.includes(address), stderr);
  });
});
