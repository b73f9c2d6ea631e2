import assert from 'node:assert/strict';
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import {
  eventually,
  expectError,
  fixture,
  onBothTransports,
  useCluster,
} from '../support/index.js';

const APP = fixture('mounted-node.mjs');

onBothTransports('fromNode', (transport) => {
  const cluster = useCluster({ transport, app: APP, args: ['--route-prefix', '/site'] });

  /** Sends one request, and can ask what the app saw of it. */
  function visit(framework: string, path: string, init: RequestInit = {}) {
    const id = randomUUID();
    const headers = { ...init.headers, 'x-framework': framework, 'x-request-id': id };
    const seen = () => cluster.call('/site/seen', { id });
    return {
      id,
      response: cluster.fetch(`/site${path}`, { redirect: 'manual', ...init, headers }),
      seen,
      closed: () =>
        eventually(async () => {
          const record = await seen();
          assert.equal(record.closedIn, id);
          return record;
        }),
    };
  }

  for (const framework of ['express', 'fastify', 'koa']) {
    describe(framework, () => {
      it("gives each request its body, its client's address and its own context", async () => {
        const headers = {
          'content-type': 'application/json',
          cookie: 'a=1; b=2',
          'x-forwarded-proto': 'https',
          'x-forwarded-for': '203.0.113.9',
        };
        const visits = [0, 1, 2, 3].map((n) =>
          visit(framework, '/view?q=%C3%A9', { method: 'POST', headers, body: `{"n":${n}}` }),
        );
        for (const [n, { id, response, closed }] of visits.entries()) {
          assert.deepEqual(await (await response).json(), {
            ip: '127.0.0.1',
            protocol: 'https',
            url: '/view?q=%C3%A9',
            cookie: 'a=1; b=2',
            body: { n },
            requestId: id,
          });
          assert.ok((await closed()).finished);
        }
      });

      it('takes a large body that came in chunks, or answers without reading it', async () => {
        const bytes = randomBytes(2 * 1024 * 1024);
        const put = (path) =>
          visit(framework, path, {
            method: 'PUT',
            headers: { 'content-type': 'application/octet-stream' },
            body: new Blob([bytes]).stream(),
            duplex: 'half',
          }).response;
        const digest = createHash('sha256').update(bytes).digest('hex');
        assert.equal(await (await put('/digest')).text(), digest);
        assert.equal((await put('/nowhere')).status, 404);
      });

      it('sets several cookies, and redirects under the prefix', async () => {
        const { status, headers } = await visit(framework, '/login').response;
        assert.equal(status, 302);
        assert.equal(headers.get('location'), '/site/home?from=login');
        assert.deepEqual(headers.getSetCookie(), [
          'a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT',
          'b=2; HttpOnly',
        ]);
      });

      it('answers HEAD with the length that GET has', async () => {
        const { response, closed } = visit(framework, '/text', { method: 'HEAD' });
        assert.equal((await response).headers.get('content-length'), '7');
        assert.ok((await closed()).finished);
        assert.equal(await (await visit(framework, '/text').response).text(), 'Grüezi');
      });

      it('pauses a stream for a client that is not reading, and ends it if it leaves', async () => {
        const { response, seen, closed } = visit(framework, '/endless');
        const reader = (await response).body!.getReader();
        let paused = -1;
        await eventually(async () => {
          const before = paused;
          paused = (await seen()).chunks;
          assert.equal(paused, before);
        });
        assert.ok(paused < 64, `${paused} MiB were made for nobody`);
        for (let bytes = 0; bytes <= paused * 1024 * 1024; ) {
          bytes += (await reader.read()).value.length;
        }
        await reader.cancel();
        assert.equal((await closed()).finished, false);
      });

      it('shows the app a client that leaves before the head', async () => {
        const leave = new AbortController();
        const { response, seen, closed } = visit(framework, '/silent', { signal: leave.signal });
        await eventually(async () => assert.equal((await seen()).finished, false));
        leave.abort();
        await assert.rejects(response);
        await closed();
      });

      it('shows the client an app that breaks off', async () => {
        const { id, response } = visit(framework, '/broken');
        const reader = (await response).body!.getReader();
        assert.equal(Buffer.from((await reader.read()).value).toString(), 'begun');
        await cluster.call('/site/breakOff', { id });
        await assert.rejects(reader.read());
      });
    });
  }

  it('lets a file finish, though its last byte arrives before its end', async () => {
    const { response, closed } = visit('express', '/file');
    assert.equal(await (await response).text(), readFileSync(APP, 'utf8'));
    assert.ok((await closed()).finished);
  });

  it('answers HEAD for an endless stream, and ends it', async () => {
    const { response, closed } = visit('express', '/endless', { method: 'HEAD' });
    assert.equal((await response).status, 200);
    await closed();
  });

  it('passes on statuses that have no body', async () => {
    for (const status of [204, 205, 304]) {
      assert.equal((await visit('bare', `/${status}`).response).status, status);
    }
  });

  it('fails only the call whose listener throws, hangs up or gives a bad status', async () => {
    const [before] = await cluster.replicas('Site');
    await expectError(visit('bare', '/refuse').response, 403);
    await expectError(visit('bare', '/drop').response, 500);
    await expectError(visit('bare', '/999').response, 500);
    await eventually(() => assert.match(cluster.main.output, /did not finish its response/));
    assert.equal((await cluster.replicas('Site'))[0]!.pid, before!.pid);
  });
});
