import assert from 'node:assert/strict';
import { eventually, temporaryProject, useCluster } from '../support/index.js';

const APP = `
import { api, context, deployment } from 'troupe-serve';
class Plain {
  describe = api(() => {
    const { client, release, replicaId, responseHeaders } = context();
    responseHeaders.set('x-plain', '1');
    return { client, release, replicaId };
  });
  fetch = (request) => new Response(request.url);
}
export default deployment(Plain).bind();`;

const settings = (timeoutMs: number) =>
  JSON.stringify({
    applications: [
      {
        name: 'default',
        module: 'app.mjs',
        deployments: [{ name: 'Plain', requestTimeoutMs: timeoutMs }],
      },
    ],
  });

describe('context() with no middleware and no --trust-proxy', () => {
  const cluster = useCluster();

  it("is the socket's view, and follows a release that changes only settings", async () => {
    const project = temporaryProject({ 'app.mjs': APP, '.troupeignore': '*.yaml\n' });
    const deploy = async (timeoutMs: number) => {
      project.write({ 'troupe.yaml': settings(timeoutMs) });
      await cluster.command(['deploy', project.path('troupe.yaml')]);
      return (await cluster.status()).applications[0].release;
    };
    const release = await deploy(10_000);
    const headers = {
      'x-forwarded-for': '203.0.113.7',
      'x-forwarded-proto': 'https',
      'x-forwarded-host': 'shop.example',
    };
    const { host } = new URL(cluster.url);
    const response = await cluster.post('/describe', null, { headers });
    const first = await response.json();
    assert.equal(response.headers.get('x-plain'), '1');
    assert.deepEqual(first.client, { address: '127.0.0.1', protocol: 'http', host });
    assert.equal(first.release, release);
    assert.equal(await cluster.call('/page', null, { headers }), `https://${host}/page`);

    const next = await deploy(20_000);
    assert.notEqual(next, release);
    await eventually(async () =>
      assert.deepEqual(await cluster.call('/describe'), { ...first, release: next }),
    );
  });
});
