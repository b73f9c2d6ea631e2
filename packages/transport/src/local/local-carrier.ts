import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Carrier } from '../channel.js';
import { SocketChannel } from './socket-channel.js';

/** A socket's path holds about 104 bytes, of which our folder and an address take up to 55. */
const MAX_PARENT_PATH_BYTES = 48;

/** A folder that only this user can enter, which is all the access control the sockets have. */
export function makeSocketFolder(): string {
  const parent = Buffer.byteLength(tmpdir()) > MAX_PARENT_PATH_BYTES ? '/tmp' : tmpdir();
  return mkdtempSync(join(parent, 'troupe-'));
}

/** Unix sockets in one folder, each named by its address. */
export function localCarrier(folder: string): Carrier {
  return {
    downMs: 0,
    fault: undefined,
    dial: (address, events) => new SocketChannel(join(folder, address), events),
    async listen(address, accept) {
      const server = createServer((socket) => {
        accept((events) => new SocketChannel(socket, events));
      });
      // Exclusive, or in a proxy worker the primary process would own the socket.
      await once(server.listen({ path: join(folder, address), exclusive: true }), 'listening');
      return () => void server.close();
    },
    vouch: () => () => {},
    close: async () => {},
  };
}
