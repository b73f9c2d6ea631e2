import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { Server } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_LIMITS,
  type ClientLimits,
  createLimitedServer,
} from '../src/admin/client-limits.js';

const MIB = 1 << 20;
const HUGE = Buffer.alloc(32 * MIB);

describe('the limits on clients of the admin port', () => {
  let server: Server;
  let port: number;
  let served: number;

  /** `/huge` answers with more than a socket's buffers take. Any other path reads the body. */
  async function start(limits: Partial<ClientLimits>): Promise<void> {
    served = 0;
    server = createLimitedServer(
      async ({ request, readBody, send }) => {
        served++;
        try {
          await readBody();
          send(200, {}, request.url === '/huge' ? HUGE : Buffer.from('ok'));
        } catch (error: any) {
          send(error.status ?? 500, {}, Buffer.from(error.message));
        }
      },
      { ...CLIENT_LIMITS, bodyBytes: 2 * MIB, heldBytes: 3 * MIB, ...limits },
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    port = (server.address() as AddressInfo).port;
  }
  afterEach(() => server.close().closeAllConnections());

  function write(...parts: (string | Buffer)[]): Socket {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    for (const part of parts) socket.write(part);
    return socket;
  }
  const closed = (socket: Socket) => new Promise((done) => socket.resume().once('close', done));
  const head = (line: string, length = 0) =>
    `${line} HTTP/1.1\r\nHost: a\r\nContent-Length: ${length}\r\n\r\n`;

  async function statusOf(line: string, bytes = 0): Promise<number> {
    const socket = write(head(line, bytes), Buffer.alloc(bytes));
    const [first] = await once(socket, 'data').catch(() => ['']);
    socket.destroy();
    return Number(`${first}`.slice(9, 12));
  }

  async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
    while (!(await condition())) await sleep(10);
  }

  it('refuse large requests while the budget is held, and serve small ones', async () => {
    await start({});
    const unread = write(head('GET /huge'));
    await once(unread, 'readable');
    assert.equal(await statusOf('GET /huge'), 503);
    assert.equal(await statusOf('PUT /', 65 << 10), 503);
    assert.equal(await statusOf('PUT /', 100), 200);
    unread.destroy();
    await until(async () => (await statusOf('PUT /', MIB)) === 200);
  });

  it('refuse a body that is too large', async () => {
    await start({});
    assert.equal(await statusOf('PUT /', 2 * MIB + 1), 413);
  });

  it('end stalled headers, a stalled upload and an unread response, and free their bytes', async () => {
    await start({ headersTimeoutMs: 200, transferTimeoutMs: 400 });
    const upload = write(head('PUT /', 2 * MIB), Buffer.alloc(2 * MIB - 1));
    await Promise.all([closed(write('GET / HT')), closed(upload)]);
    await once(write(head('GET /huge')), 'readable');
    await until(async () => (await statusOf('PUT /', 2 * MIB)) === 200);
  });

  it('answer pipelined requests one at a time, and hang up on too many', async () => {
    await start({});
    const patient = write(head('GET /').repeat(3));
    let replies = '';
    patient.on('data', (bytes) => {
      replies += bytes;
    });
    await until(() => replies.split('200 OK').length === 4);
    await closed(write(head('GET /huge').repeat(80)));
    assert.equal(served, 4);
  });

  it('turn away connections past the limit', async () => {
    await start({ connections: 1 });
    await once(write(head('GET /')), 'data');
    await closed(write(head('GET /')));
    assert.equal(served, 1);
  });
});
