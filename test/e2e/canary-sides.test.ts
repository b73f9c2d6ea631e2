import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { CanaryProject, canaryAnswers, pinnedTo, shopIn } from '../apps/canary/project.js';
import { eventually, expectError, useCluster } from '../support/index.js';
import { GrpcClient } from './grpc-client.js';
import { json } from './grpc-content.js';
import { InferenceClient } from './inference-client.js';
import { SocketClient } from './socket-client.js';

type Headers = Record<string, string>;

describe('the sides of a canary', function () {
  this.timeout(120_000);
  const cluster = useCluster({ grpc: true });
  let project: CanaryProject;
  let serving: string;
  let canary: string;

  before(async () => {
    project = new CanaryProject();
    await cluster.command(project.deploy({ version: 1, counts: true }));
    await cluster.command(project.deploy({ version: 2, counts: true }, '--canary', '0'));
    canary = await canaryAnswers(cluster);
    serving = (await shopIn(cluster)).release;
  });

  const versionFor = async (headers: Headers): Promise<number> =>
    (await cluster.call('/who', undefined, { headers })).version;

  it('is a preview at 0%, which no other value of the header reaches', async () => {
    const hostile = ['', '__proto__', canary.slice(1), `${canary}, ${canary}`, 'é'.repeat(4000)];
    for (const id of hostile) assert.equal(await versionFor(pinnedTo(id).headers), 1);
    await expectError(cluster.post('/onlyIn2'), 404);
    assert.equal(await cluster.call('/onlyIn2', undefined, pinnedTo(canary)), 2);
    await expectError(cluster.post('/onlyIn1', undefined, pinnedTo(canary)), 404);
  });

  it('counts each side under its release, and under no label of a client', async () => {
    const metrics = await eventually(async () => {
      const scraped = await cluster.metrics();
      const labels = { application: 'shop', release: canary, status: '404' };
      return scraped.value('troupe_release_requests_total', labels) === 1 && scraped;
    });
    const durations = metrics.series('troupe_release_request_duration_seconds_count');
    assert.deepEqual(
      durations.map(({ labels }) => labels.release).sort(),
      [serving, canary].sort(),
    );
    assert.deepEqual(metrics.series('troupe_http_requests_total', { release: canary }), []);
    assert.equal((await shopIn(cluster)).canary?.figures.canary.requests, 0);
  });

  it('keeps actors and jobs on the serving release', async () => {
    assert.deepEqual(await cluster.call('/count'), { count: 1, version: 1 });
    const viaCanary = await cluster.call('/count', undefined, pinnedTo(canary));
    assert.deepEqual(viaCanary, { count: 2, version: 1 });
    await cluster.settled('Counter', 1);
    for (let job = 0; job < 5; job++) {
      const { id } = await cluster.call('/later', undefined, pinnedTo(canary));
      const result = await cluster.fetch(`/later/${id}/result`, { headers: { prefer: 'wait=30' } });
      assert.equal(await result.json(), 1);
    }
  });

  it('gives a key the same side by every protocol', async () => {
    await cluster.command(['promote', '--to', '50']);
    await eventually(async () => (await versionFor({})) === 2);
    const [bento, triton] = [GrpcClient, InferenceClient].map(
      (Client) => new Client(cluster.grpcAddress),
    ) as [GrpcClient, InferenceClient];
    const input = { name: 'version', datatype: 'INT32', shape: [1] };
    const protocols: ((headers: Headers) => Promise<number>)[] = [
      async (headers) => (await bento.call('version', json(0), headers)).json.numberValue,
      async (headers) => {
        const body = { inputs: [{ ...input, data: [0] }] };
        return (await cluster.call('/v2/models/model/infer', body, { headers })).outputs[0].data[0];
      },
      async (headers) => {
        const inputs = [{ ...input, contents: { int_contents: [0] } }];
        const reply = await triton.call('ModelInfer', { model_name: 'model', inputs }, headers);
        return reply.raw_output_contents[0].readInt32LE();
      },
      async (headers) => {
        const socket = await SocketClient.open(`${cluster.url.replace('http', 'ws')}/talk`, {
          headers,
        });
        return Number(await socket.ask('hello').finally(() => socket.ws.close()));
      },
    ];
    const seen = new Set<number>();
    let keys = 0;
    while (keys < 4 || seen.size < 2) {
      const headers = { 'x-troupe-key': `key ${keys++}` };
      const version = await versionFor(headers);
      seen.add(version);
      const other = { ...headers, ...pinnedTo(version === 1 ? canary : serving).headers };
      for (const ask of protocols)
        assert.deepEqual([await ask(headers), await ask(other)], [version, 3 - version]);
    }
    bento.close();
    // Those that named no side, by four protocols and plain HTTP, and those before them.
    await eventually(async () => {
      const { figures } = (await shopIn(cluster)).canary!;
      assert.ok(figures.serving.requests + figures.canary.requests > keys * 5);
    });
    const statuses = (await cluster.metrics()).series('troupe_release_requests_total');
    assert.deepEqual([...new Set(statuses.map(({ labels }) => labels.status))].sort(), [
      '200',
      '202',
      '404',
    ]);
  });

  it('sends a route that one release lacks to the other', async () => {
    for (let call = 0; call < 20; call++) {
      assert.deepEqual([await cluster.call('/onlyIn1'), await cluster.call('/onlyIn2')], [1, 2]);
    }
  });

  it('shows the figures of each side', async () => {
    await eventually(async () => (await shopIn(cluster)).canary!.figures.canary.requests > 0);
    const text = await cluster.command(['status']);
    assert.match(text, new RegExp(`shop  CANARY.*\n  Release ${canary} takes 50% of requests`));
    assert.match(text, /canary +\d+ requests, 0 errors, p95 [\d.]+ ms/);
  });

  it("counts a gRPC call's 409 and 429 as 4xx, in the verdict and in what clients see", async () => {
    const client = new GrpcClient(cluster.grpcAddress);
    for (const status of [409, 429, 501, 503, 409]) {
      await client.start({ api_name: 'refuse', ...json(status) });
    }
    client.close();
    const counted = await eventually(async () => {
      const metrics = await cluster.metrics();
      const calls = metrics.series('troupe_grpc_requests_total', { route: '/refuse' });
      return calls.reduce((sum, { value }) => sum + value, 0) === 5 && metrics;
    });
    await eventually(async () => {
      const { figures } = (await shopIn(cluster)).canary!;
      assert.equal(figures.serving.errors + figures.canary.errors, 2);
    });
    await eventually(async () => {
      const { applications } = await (await cluster.admin('/api/traffic')).json();
      assert.equal(applications[0].errors, 2);
    });
    assert.doesNotMatch(counted.text, /client_errors/);
  });

  it('counts a gRPC call that is answered just before its deadline as answered', async () => {
    const answered = async () => {
      const labels = { release: canary, status: '200' };
      return (await cluster.metrics()).value('troupe_release_requests_total', labels)!;
    };
    const before = await answered();
    const client = new GrpcClient(cluster.grpcAddress);
    const { headers } = pinnedTo(canary);
    const request = { api_name: 'version', ...json(0) };
    await eventually(async () => {
      const { code } = await client.start(request, headers, { deadline: Date.now() + 22 });
      return code === 'OK';
    });
    client.close();
    await eventually(async () => (await answered()) > before);
  });

  it('refuses what makes no sense, and changes nothing', async () => {
    const usage = {
      '--canary 101': /from 0 to 100/,
      '--canary 10,50': /needs --auto/,
      '--canary 50,10 --auto': /above the one before/,
      '--canary 10 --step-ms 5': /--step-ms needs --auto/,
      '--auto': /needs shares/,
    };
    for (const [flags, message] of Object.entries(usage)) {
      const { code, stderr } = await cluster.cli(['deploy', 'app.mjs', ...flags.split(' ')]);
      assert.equal(code, 2);
      assert.match(stderr, message);
    }
    const ask = (method: string, path: string, body?: unknown) =>
      cluster.admin(`/api/applications/shop/${path}`, { method, body: JSON.stringify(body) });
    await expectError(ask('POST', 'promote?to=-1'), 400);
    await expectError(ask('POST', 'promote?release=0123456789ab'), 409);
    await expectError(ask('POST', 'restart?id=1'), 409);
    for (const body of [null, { shares: [10] }, { release: {}, shares: [10], auto: { x: 1 } }]) {
      await expectError(ask('PUT', 'canary', body), 400);
    }
    assert.equal((await shopIn(cluster)).canary?.percent, 50);
  });

  it('moves actors and jobs at promotion, and ignores the old id from then on', async () => {
    await cluster.command(['promote']);
    assert.deepEqual(await cluster.call('/count'), { count: 3, version: 2 });
    const { id } = await cluster.call('/later', undefined, pinnedTo(serving));
    const result = await cluster.fetch(`/later/${id}/result`, { headers: { prefer: 'wait=30' } });
    assert.equal(await result.json(), 2);
    const { code, stderr } = await cluster.cli(['promote']);
    assert.deepEqual([code, /shop has no canary/.test(stderr)], [1, true]);
  });

  it('keeps a change of settings alone apart from end to end', async () => {
    await cluster.command(project.deploy({ version: 3, back: { userConfig: 'old' } }));
    await cluster.command(
      project.deploy({ version: 3, back: { userConfig: 'new' } }, '--canary', '50'),
    );
    const tried = await canaryAnswers(cluster);
    for (let call = 0; call < 30; call++) {
      const { release, back } = await cluster.call('/who');
      assert.deepEqual([back.release, back.config], [release, release === tried ? 'new' : 'old']);
    }
  });

  it('is given up when it keeps crashing', async () => {
    const { canary: { release } = { release: '' }, release: kept } = await shopIn(cluster);
    const killed = new Set<number>();
    const { message } = await eventually(async () => {
      const { replicas } = await cluster.deployment('Front');
      const victim = replicas.find((one) => one.canary && one.state === 'RUNNING');
      if (victim && !killed.has(victim.pid)) {
        killed.add(victim.pid);
        process.kill(victim.pid, 'SIGKILL');
      }
      const shop = await shopIn(cluster);
      return shop.status === 'DEPLOY_FAILED' && shop;
    });
    assert.match(message, new RegExp(`${release} failed, so ${kept} is still serving.*SIGKILL`));
    assert.equal((await cluster.call('/who', undefined, pinnedTo(release))).release, kept);
  });

  it('is rolled back for its latency', async () => {
    const auto = '--canary 50 --auto --step-ms 0 --min-requests 40'.split(' ');
    const deploy = cluster.follow(project.deploy({ version: 4, slowMs: 1000 }, ...auto));
    const client = async (): Promise<void> => {
      while (deploy.running) await sleep(100, await cluster.call('/who'));
    };
    await Promise.all(Array.from({ length: 30 }, client));
    const { code, stderr } = await deploy.exited;
    assert.deepEqual([code, /p95 is more than 2 times.*Canary: 0 errors/.test(stderr)], [1, true]);
  });
});
