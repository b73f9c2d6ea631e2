import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { defer, freePort } from '../support/index.js';

/** A second way to a loopback port, which can be taken from those who use it and nobody else. */
export async function startRelay(target: number): Promise<{ port: number; close(): void }> {
  const clients = new Set<Socket>();
  const server = createServer((client) => {
    clients.add(client);
    pipeline(client, connect(target, '127.0.0.1'), client, () => clients.delete(client));
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const close = (): void => {
    server.close();
    for (const client of clients) client.destroy();
  };
  defer(close);
  return { port, close };
}
