import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createLogger } from '@troupe/shared/log/logger';
import { defer } from '../../../test/support/cleanup.js';
import { Gateway } from '../src/gateway.js';
import { HttpConnection } from '../src/http/http-connection.js';
import { MAX_UPLOAD_MS } from '../src/limits/client-limits.js';

const LIMITS = { maxBodyBytes: 1024, sendTimeoutMs: 60_000, receiveTimeoutMs: 30_000 };

describe('a body that goes on after its answer', () => {
  async function answerEarly() {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address() as AddressInfo;
    const headers = { connection: 'keep-alive' };
    const body = request({ host: '127.0.0.1', port, method: 'POST', agent: false, headers });
    defer(() => [body.destroy(), server.close()]);
    body.on('error', () => {}).write('some');
    const [incoming, response] = await once(server, 'request');
    const { socket } = incoming;
    const gateway = new Gateway({} as never, LIMITS, createLogger('error'), () => {});
    const connection = new HttpConnection(socket, gateway);
    connection.begin(incoming, response).respond(200, [], 'early');
    await once(response, 'finish');
    return { body, incoming, socket, connection };
  }

  it('has as long as an upload, and then loses its connection', async () => {
    const { socket, connection } = await answerEarly();
    connection.sweep(MAX_UPLOAD_MS);
    assert.equal(socket.destroyed, false);
    connection.sweep(1);
    assert.equal(socket.destroyed, true);
  });

  it('keeps its connection if it ends', async () => {
    const { body, incoming, socket, connection } = await answerEarly();
    body.end();
    await once(incoming, 'end');
    connection.sweep(2 * MAX_UPLOAD_MS);
    assert.equal(socket.destroyed, false);
  });
});
