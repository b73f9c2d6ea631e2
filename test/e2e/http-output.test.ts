import assert from 'node:assert/strict';
import { unpack } from 'msgpackr';
import {
  eventually,
  exchange,
  expectError,
  fixture,
  onBothTransports,
  useCluster,
} from '../support/index.js';

onBothTransports('responses', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('core/http.ts'),
    args: ['--log-level', 'debug'],
  });
  const result = (kind, headers?) => cluster.post('/result', { kind }, { headers });
  const typeOf = (response) => response.headers.get('content-type')?.split(';')[0];

  describe('from results', () => {
    it('sends a string as text', async () => {
      const response = await result('string');
      assert.deepEqual([typeOf(response), await response.text()], ['text/plain', 'héllo']);
    });

    it('sends a Uint8Array and a Blob as bytes', async () => {
      const bytes = await result('bytes');
      assert.equal(typeOf(bytes), 'application/octet-stream');
      assert.deepEqual([...new Uint8Array(await bytes.arrayBuffer())], [0, 255]);
      const blob = await result('blob');
      assert.deepEqual([typeOf(blob), await blob.text()], ['image/svg+xml', '<svg/>']);
    });

    it('sends undefined as 204, but null and false as JSON', async () => {
      assert.equal((await result('undefined')).status, 204);
      assert.equal(await (await result('null')).json(), null);
      assert.equal(await (await result('false')).json(), false);
    });

    it('writes what JSON has no form for in the nearest form', async () => {
      assert.equal(
        await (await result('collections')).text(),
        '{"floats":[0.5,2],"set":["a"],"map":{"k":1},"big":9223372036854775807,"date":"1970-01-01T00:00:00.000Z"}',
      );
      assert.equal(await (await result('tensor')).text(), '[[1,2],[3,4]]');
    });

    it('sends msgpack to a client that accepts it', async () => {
      const headers = { accept: 'application/msgpack' };
      const response = await cluster.post('/echo', { a: [1, 'b'] }, { headers });
      assert.equal(typeOf(response), 'application/msgpack');
      assert.deepEqual(unpack(Buffer.from(await response.arrayBuffer())), { a: [1, 'b'] });
    });

    it('sends a Response as it is', async () => {
      const response = await result('response');
      assert.deepEqual([response.status, await response.text()], [201, 'as it is']);
      assert.equal(response.headers.get('x-kind'), 'made');
      assert.deepEqual(response.headers.getSetCookie(), ['a=1', 'b=2']);
    });

    it('leaves no stray bytes after a 204, a 304 or a HEAD on one connection', async () => {
      const post = (body) =>
        `POST /result HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
      const wire = await exchange(
        cluster.url,
        `${post('{"kind":"undefined"}')}${post('{"kind":"notModified"}')}` +
          'HEAD / HTTP/1.1\r\nHost: x\r\n\r\n' +
          'GET /?a=1 HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n',
      );
      const parts = wire.split('\r\n\r\n');
      const statuses = parts.slice(0, 4).map((head) => /^HTTP\/1\.1 (\d+)/.exec(head)?.[1]);
      assert.deepEqual(statuses, ['204', '304', '200', '200']);
      assert.deepEqual(parts.slice(4), ['{"call":{"a":"1"}}']);
    });
  });

  describe('from errors', () => {
    it('passes a ServeError on as it is', async () => {
      const input = { status: 402, code: 'no_credit', details: { owed: 3 } };
      const response = await cluster.post('/refuse', input, { headers: { 'x-request-id': 'r1' } });
      assert.deepEqual(await expectError(response, 402), {
        code: 'no_credit',
        message: 'refused',
        requestId: 'r1',
        details: { owed: 3 },
      });
    });

    it('derives a code from the status', async () => {
      await expectError(cluster.post('/refuse', { status: 413 }), 413, 'too_large');
      await expectError(cluster.post('/refuse', { status: 429 }), 429, 'too_many_requests');
    });

    it('answers 500 and reveals nothing, whatever is thrown', async () => {
      for (const value of ['hunter2', { status: 418, message: 'hunter2' }, null, undefined]) {
        const error = await expectError(cluster.post('/throwValue', { value }), 500, 'internal');
        assert.doesNotMatch(JSON.stringify(error), /hunter2/);
      }
    });

    it('answers 500 to a result that cannot be sent, and logs why', async () => {
      const { requestId } = await expectError(result('cycle'), 500, 'internal');
      await eventually(() =>
        cluster.logs.some(
          (record) =>
            record.requestId === requestId && /cycl|circular|itself/i.test(JSON.stringify(record)),
        ),
      );
    });

    it('answers 504 at the deadline that the client asks for', async () => {
      const headers = { 'x-request-timeout-ms': '100' };
      await expectError(cluster.post('/hang', {}, { headers }), 504, 'timeout');
    });
  });

  describe('and their request', () => {
    const contextWith = (headers) => cluster.call('/context', {}, { headers });

    it('describes the request and the replica in context()', async () => {
      const { remainingMs, ...rest } = await contextWith({
        'x-request-id': 'r2',
        'x-tenant': 'acme',
      });
      const [replica] = await cluster.replicas('Http');
      assert.deepEqual(rest, {
        requestId: 'r2',
        tenant: 'acme',
        rootPath: '',
        application: 'default',
        deployment: 'Http',
        replicaId: replica!.id,
      });
      assert.ok(remainingMs > 30_000 && remainingMs <= 60_001, `${remainingMs} ms remain`);
    });

    it('lets a client shorten the deadline, but not lengthen it', async () => {
      assert.ok((await contextWith({ 'x-request-timeout-ms': '20000' })).remainingMs <= 20_001);
      assert.ok((await contextWith({ 'x-request-timeout-ms': '900000' })).remainingMs <= 60_001);
    });

    it('keeps a printable request id of up to 128 bytes, and replaces any other', async () => {
      const idFor = async (id) => {
        const response = await cluster.post('/context', {}, { headers: { 'x-request-id': id } });
        const { requestId }: any = await response.json();
        assert.equal(response.headers.get('x-request-id'), requestId);
        return requestId;
      };
      assert.equal(await idFor('a'.repeat(128)), 'a'.repeat(128));
      for (const id of ['a'.repeat(129), 'tab\there', '']) assert.notEqual(await idFor(id), id);
    });

    it('gives every response an id of its own', async () => {
      const paths = ['/', '/', '/nowhere', '/echo', '/-/healthz', '/-/routes'];
      const responses = await Promise.all(paths.map((path) => cluster.fetch(path)));
      const ids = responses.map(({ headers }) => headers.get('x-request-id')).filter(Boolean);
      assert.equal(new Set(ids).size, paths.length);
    });

    it('keeps apart requests that share an id', async () => {
      const numbers = Array.from({ length: 50 }, (_, index) => index);
      const init = { headers: { 'x-request-id': 'shared' } };
      assert.deepEqual(
        await Promise.all(numbers.map((n) => cluster.call('/echo', n, init))),
        numbers,
      );
    });

    it('logs the start and end of a request at debug level', async () => {
      const { replicaId } = await contextWith({ 'x-request-id': 'followed' });
      const isOurs = ({ requestId, replica }: any) =>
        requestId === 'followed' && replica === replicaId;
      await eventually(() => assert.equal(cluster.logs.filter(isOurs).length, 2));
    });
  });

  describe('by route', () => {
    it('gives every verb on the prefix to call(), with the query when there is no body', async () => {
      for (const method of ['GET', 'POST', 'PUT', 'DELETE']) {
        const response = await cluster.fetch('/?a=1&b=x%20y', { method });
        assert.deepEqual(await response.json(), { call: { a: '1', b: 'x y' } });
      }
      assert.deepEqual(await cluster.call('/?a=1', [2]), { call: [2] });
    });

    it('takes only POST on an api field', async () => {
      const response = await cluster.fetch('/echo');
      assert.equal(response.headers.get('allow'), 'POST');
      await expectError(response, 405, 'method_not_allowed');
    });

    it('exposes no other member of the ingress', async () => {
      for (const name of ['internal', 'setup', 'constructor', 'toString', '__proto__', 'echo/x']) {
        await expectError(cluster.post(`/${name}`, {}), 404, 'not_found');
      }
    });

    it('survives requests that are not valid HTTP or not valid URLs', async () => {
      const lines = [
        'NONSENSE',
        'GET /%E0%A4%A HTTP/1.1',
        'GET // HTTP/1.1',
        'GET http://[ HTTP/1.1',
      ];
      for (const line of lines) {
        const wire = await exchange(cluster.url, `${line}\r\nHost: x\r\nConnection: close\r\n\r\n`);
        assert.match(wire, /^HTTP\/1\.1 [24]0\d/, line);
      }
      assert.equal(await cluster.call('/echo', 'alive'), 'alive');
    });

    it('sends no CORS headers unless origins are listed', async () => {
      const response = await cluster.post('/echo', 1, {
        headers: { origin: 'https://app.example' },
      });
      assert.equal(response.headers.get('access-control-allow-origin'), null);
    });
  });
});
