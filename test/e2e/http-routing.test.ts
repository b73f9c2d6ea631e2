import assert from 'node:assert/strict';
import { expectError, fixture, onBothTransports, useCluster } from '../support/index.js';

const ORIGINS = ['https://app.example', 'http://localhost:5173'];

onBothTransports('several applications behind one proxy', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('core/routing.yaml'),
    args: [...ORIGINS.flatMap((origin) => ['--cors-origin', origin]), '--max-body-bytes', '1000'],
  });
  const get = async (path, init?): Promise<any> => (await cluster.fetch(path, init)).json();
  const text = async (path) => (await cluster.fetch(path)).text();

  it('lists its routes, and is healthy', async () => {
    assert.deepEqual(await get('/-/routes'), { '/bar': 'site', '/bar/greet': 'nested' });
    assert.equal((await cluster.fetch('/-/healthz')).status, 200);
  });

  it('picks the longest prefix, by whole segments', async () => {
    assert.equal(await text('/bar/greet?name=Ada'), 'Welcome, Ada, from nested');
    assert.equal(await text('/bar/greet/'), 'Welcome, world, from nested');
    assert.equal((await get('/bar/greeting')).path, '/greeting');
    for (const path of ['/barn', '/', '/bar/greet/more']) {
      await expectError(cluster.fetch(path), 404, 'not_found');
    }
  });

  it('holds bodies to --max-body-bytes', async () => {
    const post = (size) => cluster.fetch('/bar/x', { method: 'POST', body: 'x'.repeat(size) });
    assert.equal((await post(1000)).status, 200);
    await expectError(post(1001), 413, 'too_large');
  });

  describe('a mounted Hono app', () => {
    const locationOf = async (path) =>
      (await cluster.fetch(path, { redirect: 'manual' })).headers.get('location');

    it('sees paths without the prefix, taken off once', async () => {
      const paths = { '/bar': '/', '/bar/': '/', '/bar/x/bar': '/x/bar', '/bar/bar': '/bar' };
      for (const [requested, path] of Object.entries(paths)) {
        const expected = { method: 'GET', path, rootPath: '/bar', forwardedPrefix: '/bar' };
        assert.deepEqual(await get(requested), expected);
      }
    });

    it("does not take the client's word for the prefix", async () => {
      const headers = { 'x-forwarded-prefix': '/elsewhere' };
      assert.equal((await get('/bar/x', { headers })).forwardedPrefix, '/bar');
    });

    it('gets parameters, queries, verbs and bodies untouched', async () => {
      assert.deepEqual(await get('/bar/users/a%2Fb?tag=1&tag=2'), { id: 'a/b', tags: ['1', '2'] });
      assert.equal((await get('/bar/x', { method: 'PATCH' })).method, 'PATCH');
      const body = new URLSearchParams({ a: 'b c' });
      const response = await cluster.fetch('/bar/form', { method: 'PUT', body });
      assert.deepEqual([response.status, await response.json()], [201, { a: 'b c' }]);
    });

    it('keeps its own error pages', async () => {
      assert.equal(await text('/bar/missing'), 'Hono has no such page');
    });

    it('lives beside api fields', async () => {
      assert.equal(await cluster.call('/bar/ping'), 'pong');
    });

    it('redirects with the prefix exactly once', async () => {
      assert.equal(await locationOf('/bar/redirect?to=/landing?a=1'), '/bar/landing?a=1');
      assert.equal(await locationOf('/bar/redirect?to=/barn'), '/bar/barn');
      assert.equal(await locationOf('/bar/redirect-aware'), '/bar/landing');
      const absolute = new URL((await locationOf('/bar/redirect-absolute'))!, cluster.url);
      assert.equal(absolute.href, `${cluster.url}/bar/landing`);
    });

    it('leaves relative redirects, and those to other origins, alone', async () => {
      for (const target of ['landing', 'https://other.example/x', '//other.example/x']) {
        assert.equal(await locationOf(`/bar/redirect?to=${target}`), target);
      }
    });
  });

  describe('CORS', () => {
    const preflight = (origin) =>
      cluster.fetch('/bar/ping', {
        method: 'OPTIONS',
        headers: {
          origin,
          'access-control-request-method': 'POST',
          'access-control-request-headers': 'content-type,x-troupe-key',
        },
      });

    it('answers a preflight from each listed origin', async () => {
      for (const origin of ORIGINS) {
        const { ok, headers } = await preflight(origin);
        assert.ok(ok);
        assert.equal(headers.get('access-control-allow-origin'), origin);
        assert.match(headers.get('access-control-allow-methods')!, /POST/);
        assert.match(headers.get('access-control-allow-headers')!, /x-troupe-key/);
      }
    });

    it('lets a listed origin read results, errors and the request id', async () => {
      for (const path of ['/bar/ping', '/bar/mounted', '/nowhere']) {
        const { headers } = await cluster.post(path, {}, { headers: { origin: ORIGINS[0]! } });
        assert.equal(headers.get('access-control-allow-origin'), ORIGINS[0], path);
        assert.match(headers.get('access-control-expose-headers')!, /x-request-id/i);
        assert.match(headers.get('vary')!, /origin/i);
      }
    });

    it('grants nothing to other origins', async () => {
      for (const origin of ['https://app.example.net', 'http://app.example', 'null']) {
        const responses = [
          await preflight(origin),
          await cluster.post('/bar/ping', {}, { headers: { origin } }),
        ];
        for (const { headers } of responses) {
          assert.equal(headers.get('access-control-allow-origin'), null);
        }
      }
    });
  });
});
