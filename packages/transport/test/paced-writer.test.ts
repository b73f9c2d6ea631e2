import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { PacedWriter } from '../src/local/paced-writer.js';

const MIB = 2 ** 20;

describe('a paced writer', () => {
  it('keeps a backlog from its socket, and sends all of it in order before the end', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const socket = connect((server.address() as AddressInfo).port, '127.0.0.1');
    const [[peer]] = await Promise.all([once(server, 'connection'), once(socket, 'connect')]);
    server.close();

    const parts = [5, 30 * MIB, 0, 8 * MIB, 1, 9 * MIB].map((size) => randomBytes(size));
    const writer = new PacedWriter(socket);
    writer.write(parts.slice(0, 3));
    writer.write(parts.slice(3));
    writer.end(Buffer.from('last'));
    assert.ok(socket.writableLength <= 8 * MIB, `${socket.writableLength}`);
    assert.ok(writer.unsentBytes > 30 * MIB, `${writer.unsentBytes}`);
    assert.ok((await buffer(peer)).equals(Buffer.concat([...parts, Buffer.from('last')])));
    assert.equal(writer.unsentBytes, 0);
  });
});
