import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json, text } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expectError, fixture, rawRequest, useCluster } from '../support/index.js';

const PAGE = 'A line of the page.\n'.repeat(20_000);
const COMPRESSED = { gzip: gzipSync(PAGE), br: brotliCompressSync(PAGE) };

describe('an application that forwards requests', () => {
  const cluster = useCluster({ app: fixture('forwarding.mjs') });
  const upstream = createServer(async (request, response) => {
    const body = await text(request);
    const coding = request.url!.slice(1);
    if (coding in COMPRESSED) {
      const bytes = COMPRESSED[coding];
      response.writeHead(200, { 'content-encoding': coding, 'content-length': bytes.length });
      response.end(bytes);
    } else {
      response.writeHead(200, { connection: 'close, x-hop', 'x-hop': '1', 'x-kept': '1' });
      response.end(JSON.stringify({ body, headers: request.headers }));
    }
  });
  before(() => once(upstream.listen(0, '127.0.0.1'), 'listening'));
  after(() => upstream.close().closeAllConnections());

  const forward = (path: string, headers = {}, body = 'sent') => {
    const { port } = upstream.address() as AddressInfo;
    const all = { 'x-upstream': `http://127.0.0.1:${port}`, ...headers };
    return rawRequest(cluster.url + path, { method: 'POST', headers: all }, body);
  };

  for (const [name, value] of [
    ['expect', '100-continue'],
    ['transfer-encoding', 'chunked'],
    ['keep-alive', 'timeout=5'],
    ['upgrade', 'h2c'],
  ]) {
    it(`can pass on a request that came with ${name}`, async () => {
      const response = await forward('/echo', { [name]: value });
      assert.equal(response.statusCode, 200);
      assert.equal(((await json(response)) as any).body, 'sent');
    });
  }

  it('passes on no header that Connection names, either way', async () => {
    const sent = { connection: 'close, X-Hop', 'x-hop': '1', te: 'trailers', 'x-kept': '1' };
    const response = await forward('/echo', sent);
    const { headers } = (await json(response)) as any;
    for (const received of [headers, response.headers]) {
      assert.deepEqual(
        [received['x-hop'], received.te, received['x-kept']],
        [undefined, undefined, '1'],
      );
    }
    const names = await json(await forward('/headerNames', sent));
    assert.deepEqual(
      (names as string[]).filter((name) => name in sent),
      ['x-kept'],
    );
  });

  for (const coding of Object.keys(COMPRESSED)) {
    it(`does not label as ${coding} what fetch has decompressed`, async () => {
      const response = await forward(`/${coding}`);
      assert.equal(response.headers['content-encoding'], undefined);
      assert.equal(await text(response), PAGE);
    });
  }

  it("takes the client's scheme from the first of several proxies", async () => {
    const schemes = { 'https,http': 'https:', 'HTTPS, https': 'https:', 'http, https': 'http:' };
    for (const [list, scheme] of Object.entries(schemes)) {
      const response = await cluster.fetch('/url', { headers: { 'x-forwarded-proto': list } });
      assert.equal(new URL(await response.text()).protocol, scheme);
    }
  });

  it('fails only the call that returns a Response which HTTP cannot carry', async () => {
    for (const kind of ['999', '101', 'symbol', 'getter']) {
      await Promise.all([
        expectError(cluster.post('/odd', kind), 500),
        cluster.call('/headerNames', {}),
      ]);
    }
  });
});
