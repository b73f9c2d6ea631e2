import assert from 'node:assert/strict';
import { Agent, METHODS, request } from 'node:http';
import { defer, eventually, fixture, onBothTransports, useCluster } from '../support/index.js';

const VERBS = METHODS.filter((method) => method !== 'CONNECT');
const CONNECTIONS = 20;

onBothTransports('the number of metric series', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('core/prober.js'),
    args: ['--route-prefix', '/app'],
  });
  const seriesCount = async () => (await cluster.metrics()).samples.length;
  const reaches = (name, total) =>
    eventually(async () => assert.equal((await cluster.metrics()).value(name), total));

  /** Each request has a path of its own: half inside the application, half outside any. */
  async function requestPaths(first, count) {
    const agent = new Agent({ keepAlive: true });
    defer(() => agent.destroy());
    let next = first;
    const client = async () => {
      while (next < first + count) {
        const index = next++;
        const url = `${cluster.url}${index % 2 ? '/app' : ''}/path-${index}`;
        const method = VERBS[Math.floor(index / 2) % VERBS.length];
        await new Promise((resolve, reject) => {
          const read = (response) => response.resume().on('end', resolve);
          request(url, { agent, method }, read).on('error', reject).end();
        });
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, client));
  }

  it('does not grow with 10,000 paths under every verb', async () => {
    await requestPaths(0, 200);
    await reaches('troupe_http_requests_total', 200);
    await eventually(
      async () => (await cluster.metrics()).value('troupe_deployment_requests_total')! > 0,
    );
    const before = await seriesCount();
    await requestPaths(200, 9800);
    await reaches('troupe_http_requests_total', 10_000);
    assert.equal(await seriesCount(), before);
  });

  it('does not grow with the names of methods that do not exist', async () => {
    const methods = Array.from({ length: 500 }, (_, index) => `method${index}`);
    assert.equal(await cluster.call('/app/probe', { methods }), 0);
    assert.equal(await cluster.call('/app/probe', { methods: ['ping'] }), 1);
    await eventually(async () => (await cluster.metrics()).text.includes('method="ping"'));
    assert.doesNotMatch((await cluster.metrics()).text, /method\d/);
  });

  it('does not grow with 50 replica restarts', async function () {
    this.timeout(180_000);
    const replicas = 5;
    await cluster.command(['scale', 'Target', String(replicas)]);
    const killed = [];
    const seriesAfterRestart = async (restarts) => {
      let replacements = await cluster.replicas('Target');
      while (killed.length < restarts) {
        for (const { pid } of replacements) process.kill(pid, 'SIGKILL');
        killed.push(...replacements);
        await reaches('troupe_replica_restarts_total', killed.length);
        replacements = await cluster.settled('Target', replicas, { timeoutMs: 90_000 });
      }
      return eventually(async () => {
        const { samples } = await cluster.metrics();
        const hasSeries = ({ id }) => samples.some(({ labels }) => labels.replica === id);
        return replacements.every(hasSeries) && !killed.some(hasSeries) && samples.length;
      });
    };
    assert.equal(await seriesAfterRestart(25), await seriesAfterRestart(50));
  });
});
