import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Cluster,
  onBothTransports,
  rawRequest,
  TemporaryFolder,
  useCluster,
} from '../support/index.js';

const OPEN_PATHS = ['/metrics', '/-/healthz', '/-/livez'];
const GUARDED = [
  ['GET', '/api/status'],
  ['GET', '/api/logs'],
  ['POST', '/api/applications/default/deployments/Any/scale'],
  ['DELETE', '/api/applications/default'],
] as const;

async function statusOf(cluster: Cluster, path: string, headers = {}, method = 'GET') {
  return (await rawRequest(cluster.adminUrl + path, { method, headers })).statusCode;
}

async function assertRefused(cluster: Cluster, headers: object, status: number) {
  for (const [method, path] of GUARDED) {
    const what = `${method} ${path} with ${JSON.stringify(headers)}`;
    assert.equal(await statusOf(cluster, path, headers, method), status, what);
  }
}

onBothTransports('the admin API on loopback', (transport) => {
  const cluster = useCluster({ transport });

  it('needs no token from its own machine and its own pages', async () => {
    const { port } = new URL(cluster.adminUrl);
    for (const host of [`127.0.0.1:${port}`, `localhost:${port}`, `[::1]:${port}`]) {
      assert.equal(await statusOf(cluster, '/api/status', { host }), 200);
      assert.equal(await statusOf(cluster, '/api/status', { host, origin: `http://${host}` }), 200);
    }
  });

  it('refuses a foreign Host', async () => {
    for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.other.example']) {
      await assertRefused(cluster, { host }, 403);
    }
  });

  it("refuses a foreign Origin, even a page from the proxy's port", async () => {
    for (const origin of ['https://other.example', 'null', cluster.url]) {
      await assertRefused(cluster, { origin }, 403);
    }
  });

  it('leaves metrics and health open', async () => {
    for (const path of OPEN_PATHS) {
      assert.equal(await statusOf(cluster, path, { host: 'controller:8265' }), 200);
    }
  });
});

onBothTransports('the admin API off loopback', (transport) => {
  const cluster = useCluster({ transport, args: ['--admin-host', '0.0.0.0'] });
  const generatedToken = async () => (await cluster.command(['token'])).trim();

  it('needs the token for all but metrics and health', async () => {
    const token = await generatedToken();
    await assertRefused(cluster, {}, 401);
    for (const wrong of ['', token.slice(0, -1), `${token}x`]) {
      await assertRefused(cluster, { authorization: `Bearer ${wrong}` }, 401);
    }
    const headers = { authorization: `Bearer ${token}`, host: 'controller:8265' };
    assert.equal(await statusOf(cluster, '/api/status', headers), 200);
    for (const path of OPEN_PATHS) assert.equal(await statusOf(cluster, path), 200);
  });

  it('keeps a long token private, out of the logs, and through a restart', async () => {
    const token = await generatedToken();
    assert.ok(token.length >= 22, 'fewer than 128 bits');
    const holders = readdirSync(cluster.stateDir)
      .map((name) => join(cluster.stateDir, name))
      .filter((path) => statSync(path).isFile() && readFileSync(path).includes(token));
    assert.deepEqual(
      holders.map((path) => statSync(path).mode & 0o777),
      [0o600],
    );
    await cluster.main.restart();
    assert.equal(await generatedToken(), token);
    assert.ok(!cluster.main.output.includes(token));
  });

  it("lets the command find the token on the controller's machine, and asks for it elsewhere", async () => {
    await cluster.command(['status']);
    const elsewhere = { env: { TROUPE_STATE_DIR: new TemporaryFolder().root } };
    const { code, stderr } = await cluster.cli(['status'], elsewhere);
    assert.equal(code, 1);
    assert.match(stderr, /--token|TROUPE_TOKEN/);
    await cluster.command(['status', '--token', await generatedToken()], elsewhere);
  });
});

describe('the admin API with a token of your own', () => {
  const cluster = useCluster({ token: 'a-token-of-my-own-choosing' });

  it('needs it even on loopback', async () => {
    await assertRefused(cluster, {}, 401);
    await cluster.command(['status']);
  });
});
