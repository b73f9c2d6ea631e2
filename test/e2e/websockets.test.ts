import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import {
  defer,
  eventually,
  exchange,
  fixture,
  Gate,
  onBothTransports,
  useCluster,
} from '../support/index.js';
import { SocketClient, type SocketOptions } from './socket-client.js';

const app = fixture('sockets.mjs');
const HANDSHAKE =
  'host: h\r\nconnection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n';
const KEY = `sec-websocket-key: ${randomBytes(16).toString('base64')}\r\n`;

onBothTransports('a WebSocket', (transport) => {
  const cluster = useCluster({ transport, app });
  const open = (path: string) => SocketClient.open(cluster.url + path);
  const shout = async (...texts: unknown[]) => {
    const client = await open('/shout');
    for (const text of texts) client.ws.send(JSON.stringify({ text }));
    return { ...(await client.closed), messages: client.messages };
  };

  it('carries text as text and bytes as bytes, whole and in order', async () => {
    const client = await open('/echo');
    const sent = ['', 'héllo', Buffer.alloc(0), randomBytes(2 ** 20), '日本'.repeat(100_000)];
    sent.push(...Array.from({ length: 2000 }, (_, at) => `${at}`));
    for (const message of sent) client.ws.send(message);
    assert.deepEqual(await client.received(sent.length), sent);
  });

  it('carries JSON under a schema, and closes with 1000 after the last message', async () => {
    const messages = ['{"text":"A"}', '{"text":"B"}'];
    assert.deepEqual(await shout('a', 'b', 'bye'), { code: 1000, reason: '', messages });
  });

  it("sends a plain handler's result, and gives it the query", async () => {
    const client = await open('/about?name=Ada%20L');
    assert.equal((await client.closed).code, 1000);
    assert.deepEqual(client.messages, ['{"name":"Ada L","cookie":null}']);
  });

  it('closes with the code of each failure, after the answers before it', async () => {
    const invalid = await shout('a', 1);
    assert.deepEqual([invalid.code, invalid.messages], [1007, ['{"text":"A"}']]);
    assert.match(invalid.reason, /^Message 2 is invalid/);
    assert.equal((await shout('x'.repeat(100))).code, 1009);
    assert.deepEqual(await shout('403'), { code: 4403, reason: 'é'.repeat(61), messages: [] });
    assert.equal((await shout('502')).code, 4502);
    const bug = await shout('bug');
    assert.equal(bug.code, 1011);
    assert.doesNotMatch(bug.reason, /swordfish/);
    await eventually(async () => {
      const counted = (await cluster.metrics()).series('troupe_http_requests_total', {
        route: '/shout',
      });
      const statuses = counted.map(({ labels }) => labels.status).sort();
      assert.deepEqual(statuses, ['101', '400', '403', '413', '500', '502']);
    });
  });

  it('runs middleware before the upgrade', async () => {
    await assert.rejects(open('/echo?stranger'), /401 .*Sign in/);
    await assert.rejects(open('/echo?elsewhere'), /307/);
    assert.equal((await open('/echo')).response.headers['x-guard'], 'café');
  });

  it('hands over every message of a client that has closed, and then a clean end', async () => {
    const gate = new Gate();
    const client = await open(`/count?gate=${gate.path}`);
    for (let sent = 0; sent < 300; sent++) client.ws.send('x');
    client.ws.close();
    gate.open();
    await client.logged(cluster, /^ended after 300$/);
  });

  it('throws in the handler if the input breaks off', async () => {
    const [dropped, failed, large] = [
      await open('/count'),
      await open('/count'),
      await open('/count'),
    ];
    await Promise.all([dropped, failed, large].map((client) => client.ask('x')));
    dropped.ws.terminate();
    failed.ws.close(4001);
    large.ws.send(Buffer.alloc(2 ** 20 + 1));
    await dropped.logged(cluster, /^broke after 1/);
    await failed.logged(cluster, /^broke after 1: .*code 4001/);
    await large.logged(cluster, /^broke after 1: .*maxItemBytes/);
  });

  it('stops a handler that only sends, once its client has closed', async () => {
    const client = await open('/push?pause=20');
    await client.received(2);
    client.ws.close(1000);
    await client.logged(cluster, /^stopped$/);
  });

  it('is counted while it is open', async () => {
    const counted = (count: number) =>
      eventually(
        async () =>
          (await cluster.metrics()).value('troupe_websockets', { route: '/pid' }) === count,
      );
    const client = await open('/pid');
    await counted(1);
    client.ws.close();
    await counted(0);
  });

  it('closes with 1011 when its replica is lost', async () => {
    const client = await open('/pid');
    process.kill(Number(await client.ask('')), 'SIGKILL');
    assert.equal((await client.closed).code, 1011);
  });
});

describe("a WebSocket's handshake", () => {
  const args = ['--cors-origin', 'https://friend.example', '--trust-proxy', '127.0.0.1'];
  const cluster = useCluster({ app, args });
  const open = (path: string, options?: SocketOptions) =>
    SocketClient.open(cluster.url + path, options);

  it("admits pages of the request's own host and of --cors-origin, and no others", async () => {
    await open('/echo', { origin: cluster.url });
    await open('/echo', { origin: 'https://friend.example' });
    const headers = { 'x-forwarded-host': 'Shop.example:443' };
    await open('/echo', { origin: 'https://shop.example', headers });
    for (const origin of ['https://friend.example.evil.example', 'http://127.0.0.1:1', 'null']) {
      await assert.rejects(open('/echo', { origin }), /403 .*--cors-origin/);
      await assert.rejects(open('/echo', { origin, protocolVersion: 8 }), /403/);
    }
  });

  it("picks middleware's subprotocol, or else the first", async () => {
    const protocols = ['one', 'two'];
    assert.equal((await open('/echo', { protocols })).ws.protocol, 'one');
    assert.equal((await open('/echo?protocol=two', { protocols })).ws.protocol, 'two');
  });

  it('is refused with the cause if it is malformed, or its field takes no stream', async () => {
    const keyless = await exchange(cluster.url, `GET /echo HTTP/1.1\r\n${HANDSHAKE}\r\n`);
    assert.match(keyless, /^HTTP\/1.1 400 .*Sec-WebSocket-Key/s);
    await assert.rejects(open('/plain'), /405 .*Use POST for/);
    assert.match(await (await cluster.fetch('/echo')).text(), /Use POST or a WebSocket/);
  });

  it('leaves every other request with an Upgrade header to HTTP, on the same connection', async () => {
    const h2c = 'host: h\r\nconnection: upgrade, http2-settings\r\nupgrade: h2c\r\n';
    const json = 'content-type: application/json\r\ncontent-length: 4\r\n\r\n';
    const connection = await rawConnection(cluster.url);
    assert.match(await connection.ask(`POST /plain HTTP/1.1\r\n${h2c}${json}1234`), /1234$/);
    assert.match(await connection.ask(`GET /echo HTTP/1.1\r\n${h2c}\r\n`), /^HTTP\/1.1 405/);
    const toFetch = `GET /other HTTP/1.1\r\n${HANDSHAKE}${KEY}\r\n`;
    assert.match(await connection.ask(toFetch), /^HTTP\/1.1 200/);
    const toEcho = `GET /echo HTTP/1.1\r\n${HANDSHAKE}${KEY}\r\n`;
    assert.match(await connection.ask(toEcho), /HTTP\/1.1 101/);
  });

  it('does not take the socket from a response that is still to come', async () => {
    const connection = await rawConnection(cluster.url);
    const first = 'GET /other HTTP/1.1\r\nhost: h\r\n\r\n';
    await connection.ask(`${first}GET /echo HTTP/1.1\r\n${HANDSHAKE}${KEY}\r\n`);
    await eventually(() => /^HTTP\/1.1 200 .*HTTP\/1.1 405 /s.test(connection.all()));
  });
});

async function rawConnection(url: string) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').setEncoding('latin1');
  defer(() => socket.destroy());
  await once(socket, 'connect');
  let all = '';
  socket.on('data', (text) => {
    all += text;
  });
  return {
    all: () => all,
    /** Gives what first comes back. */
    async ask(request: string): Promise<string> {
      socket.write(request);
      return (await once(socket, 'data'))[0];
    },
  };
}
