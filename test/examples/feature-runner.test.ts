import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import {
  type Cluster,
  eventually,
  expectError,
  ROOT,
  startCluster,
  temporaryProject,
} from '../support/index.js';

const originOf = (server: Server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

describe('the feature-runner example', () => {
  const held: ServerResponse[] = [];
  let forbiddenRequests = 0;
  let cluster: Cluster;

  const forbidden = createServer((_request, response) => response.end(String(++forbiddenRequests)));
  const allowed = createServer((request, response) => {
    const redirect = (location: string) => response.writeHead(302, { location }).end();
    const routes = {
      '/text': () => response.end('A batch, a Model and a batch.'),
      '/held': () => held.push(response),
      '/moved': () => redirect('/text'),
      '/loop': () => redirect('/loop'),
      '/away': () => redirect(originOf(forbidden)),
      '/huge': () => response.end(Buffer.alloc(2 * 1024 * 1024)),
      '/broken': () => response.destroy(),
      '/missing': () => response.writeHead(404).end(),
    };
    routes[request.url]();
  });
  const request = (path: string) => ({ url: originOf(allowed) + path });
  const features = { words: 7, counts: { batch: 2, model: 1, request: 0, stream: 0 } };

  before(async () => {
    for (const server of [allowed, forbidden]) {
      await once(server.listen(0, '127.0.0.1'), 'listening');
    }
    const application = {
      name: 'features',
      module: join(ROOT, 'examples/feature-runner/app.ts'),
      args: { allowedOrigins: [`${originOf(allowed)}/`] },
    };
    const config = JSON.stringify({ applications: [application] });
    const app = temporaryProject({ 'troupe.yaml': config }).path('troupe.yaml');
    cluster = await startCluster({ app });
  });

  after(async () => {
    await cluster?.close();
    for (const server of [allowed, forbidden]) server.close().closeAllConnections();
  });

  it('counts the words of a download, through a redirect too', async () => {
    assert.deepEqual(await cluster.call('/features', request('/text')), features);
    assert.deepEqual(await cluster.call('/features', request('/moved')), features);
  });

  it("downloads a batch's URLs at once, and discards only those that fail", async () => {
    const ongoing = async () => (await cluster.replicas('FeatureRunner'))[0].ongoing;
    // With all four batch slots taken, the next requests have to share one batch.
    const fillers = [];
    for (let count = 1; count <= 4; count++) {
      fillers.push(cluster.call('/features', request('/held')));
      await eventually(() => held.length === count);
    }
    const good = [1, 2, 3].map(() => cluster.call('/features', request('/held')));
    const bad = expectError(cluster.post('/features', request('/missing')), 422, 'download_failed');
    await eventually(async () => (await ongoing()) === 8);
    held.shift().end();
    assert.match((await bad).message, /answered 404/);
    await eventually(() => held.length === 6);
    for (const response of held.splice(0)) response.end('one stream');
    for (const { counts } of await Promise.all(good)) assert.equal(counts.stream, 1);
    await Promise.all(fillers);
  });

  for (const [path, cause] of [
    ['/loop', /redirected more than 3 times/],
    ['/huge', /larger than/],
    ['/broken', /connection failed/],
  ] as const) {
    it(`says why ${path} cannot be downloaded`, async () => {
      const error = await expectError(cluster.post('/features', request(path)), 422);
      assert.match(error.message, cause);
    });
  }

  it('never contacts an origin that is not allowed', async () => {
    await expectError(cluster.post('/features', { url: originOf(forbidden) }), 403);
    await expectError(cluster.post('/features', request('/away')), 403);
    assert.equal(forbiddenRequests, 0);
  });

  it('refuses what is not an HTTP URL', async () => {
    for (const input of [{}, { url: 'nonsense' }, { url: 'data:,text' }]) {
      await expectError(cluster.post('/features', input), 400, 'invalid_input');
    }
  });
});
