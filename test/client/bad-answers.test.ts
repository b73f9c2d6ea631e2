// The client against servers that are not a healthy Troupe, and against its user's own slips.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { inspect } from 'node:util';
import { connect, ServeError } from 'troupe-serve/client';
import { defer, freePort } from '../support/index.js';

const EVENTS = { 'content-type': 'text/event-stream' };

async function clientOf(listener: RequestListener): Promise<any> {
  const port = await freePort();
  const server = createServer(listener);
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return connect(`http://127.0.0.1:${port}/shop?secret=1`);
}

async function collect(stream: AsyncIterable<unknown>, chunks: unknown[] = []) {
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

function failure(status: number, code: string, message = /./) {
  return (error: ServeError) => {
    assert.ok(error instanceof ServeError, inspect(error));
    assert.deepEqual([error.status, error.code], [status, code]);
    assert.match(error.message, message);
    assert.doesNotMatch(error.message, /secret/);
    assert.match(error.requestId!, /^\w{32}$/);
    return true;
  };
}

describe('the typed client', () => {
  it('names the cause when nothing listens', async () => {
    const client = connect<any>(`http://127.0.0.1:${await freePort()}`);
    await assert.rejects(client.rate(), failure(502, 'connection_failed', /ECONNREFUSED/));
  });

  it("keeps a gateway's status, and quotes its page", async () => {
    const client = await clientOf((_request, response) => response.writeHead(503).end('Back soon'));
    await assert.rejects(client.rate(), failure(503, 'unavailable', /503: Back soon/));
  });

  it('takes neither a web page nor broken JSON for a result', async () => {
    for (const type of ['text/html', 'application/json']) {
      const client = await clientOf((_request, response) =>
        response.writeHead(200, { 'content-type': type }).end('<html>'),
      );
      await assert.rejects(client.rate(), failure(502, 'unexpected_response', /shop\/rate/));
    }
  });

  for (const ending of ['end', 'destroy'] as const) {
    it(`throws when a stream stops short by ${ending}()`, async () => {
      let stop!: () => void;
      const client = await clientOf((_request, response) => {
        response.writeHead(200, EVENTS).write('data: 1\n\ndata: 2');
        stop = () => response[ending]();
      });
      const stream = await client.count();
      assert.equal((await stream.next()).value, 1);
      stop();
      await assert.rejects(stream.next(), failure(502, 'connection_failed'));
    });
  }

  it('times out by itself when the network goes silent', async () => {
    const client = await clientOf(({ url }, response) => {
      if (url === '/shop/stream?secret=1') response.writeHead(200, EVENTS).write('data: 1\n\n');
      if (url === '/shop/body?secret=1') response.writeHead(200).write('{');
    });
    const hasty = client.$with({ timeoutMs: 50 });
    const calls = [hasty.head(), hasty.body(), collect(hasty.stream())];
    await Promise.all(calls.map((call) => assert.rejects(call, failure(504, 'timeout'))));
  });

  it('reads events wherever they are split, past comments and kinds that it does not know', async () => {
    const text =
      ': hi\r\n\r\ndata: ["é",\r\n: hi\r\ndata: 1]\r\n\r\nevent: new\ndata: ?\n\n' +
      'data:"🙂"\n\nevent: end\ndata: {}\n\n';
    const bytes = Buffer.from(text);
    for (let at = 0; at <= bytes.length; at++) {
      const body = ReadableStream.from([bytes.subarray(0, at), bytes.subarray(at)]);
      const fetch = async () => new Response(body, { headers: EVENTS });
      assert.deepEqual(await collect(connect<any>('/', { fetch }).count()), [['é', 1], '🙂']);
    }
  });

  it("asks for a job's result again after a 202, a gateway's 503 and a lost connection", async () => {
    const asked: string[] = [];
    const answers = [202, 503, 503, 'lost', 'lost', 200];
    const client = await clientOf(({ url, headers }, response) => {
      const answer = answers[asked.push(`${url} ${headers.prefer}`) - 1];
      if (typeof answer !== 'number') response.destroy();
      else response.writeHead(answer, { 'content-type': 'application/json' }).end(`${answer}`);
    });
    assert.equal(await client.$job('render', 'a/b').result(), 200);
    assert.equal(asked.at(-1), '/shop/render/a%2Fb/result?secret=1 wait=25');
  });

  it("gives up on a job's result after 30 s with no answer", async () => {
    const realNow = performance.now.bind(performance);
    let requests = 0;
    performance.now = () => realNow() + requests * 10_000;
    defer(() => Reflect.deleteProperty(performance, 'now'));
    const fetch = () => Promise.reject(new TypeError(`Failure ${++requests}`));
    const result = connect<any>('/', { fetch }).$job('render', 'a').result();
    await assert.rejects(result, failure(502, 'connection_failed', /Failure 5/));
  });

  describe('sends nothing', () => {
    const fetch = () => assert.fail('A request was sent.');
    const client = connect<any>('/', { fetch });

    it('when it is awaited, logged or serialized', async () => {
      assert.equal(await client, client);
      assert.doesNotThrow(() => [inspect(client), JSON.stringify(client), `${client}`]);
      assert.equal(client.rate, client.rate);
    });

    it('for a wrong URL or setting', () => {
      assert.throws(() => connect('localhost:8000'), /takes a URL such as/);
      assert.throws(() => connect('/', { header: {} } as never), /"header" is not one of/);
      assert.throws(() => client.$with({ timeout: 1 }), /"timeout" is not one of/);
      assert.throws(() => client.$with({ timeoutMs: Number.NaN }), /timeoutMs must be/);
    });

    it('for a key that a header would change', () => {
      for (const key of [' ada', 'ada\t', 'a\nb', '\0', '\ud83d']) {
        assert.throws(() => client.$with({ key }), /cannot go in a header/);
      }
    });

    it("for a job's option that HTTP lacks, or an id that would change the route", async () => {
      await assert.rejects(client.render(1, { delayMs: 1 }), /not "delayMs"/);
      for (const id of ['', '..', undefined]) assert.throws(() => client.$job('render', id), /id/);
    });

    it('for an input that would be lost', async () => {
      const cycle: unknown[] = [];
      cycle.push(cycle);
      const inputs = [
        cycle,
        () => {},
        { a: Promise.resolve() },
        new FormData(),
        { a: new ReadableStream() },
      ];
      for (const input of inputs) await assert.rejects(client.rate(input), TypeError);
    });

    it("when its headers cannot be had, and fails with that function's own error", async () => {
      const refusal = new Error('Signed out.');
      const call = connect<any>('/', { fetch, headers: () => Promise.reject(refusal) }).rate();
      await assert.rejects(call, (error) => error === refusal);
    });
  });
});
