import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { defer, freePort } from '../support/index.js';

export interface Relay {
  port: number;
  /** From now on, what passes on the present connections vanishes. */
  swallow(): void;
  /** What has vanished, as Latin-1. */
  readonly swallowed: string;
  /** Hangs up on the present clients. The target still takes them to be connected. */
  hangUp(): void;
  close(): void;
}

/** A second way to a loopback port, which can be taken from those who use it and nobody else. */
export async function startRelay(target: number): Promise<Relay> {
  const pairs: [client: Socket, upstream: Socket][] = [];
  const server = createServer((client) => {
    const upstream = connect(target, '127.0.0.1');
    pairs.push([client, upstream]);
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.pipe(upstream).pipe(client);
  });
  const relay = {
    port: await freePort(),
    swallowed: '',
    swallow() {
      const keep = (bytes: Buffer): void => {
        relay.swallowed += bytes.toString('latin1');
      };
      for (const socket of pairs.flat()) socket.unpipe().on('data', keep).resume();
    },
    hangUp() {
      for (const [client] of pairs) client.destroy();
    },
    close() {
      server.close();
      for (const socket of pairs.flat()) socket.destroy();
    },
  };
  await once(server.listen(relay.port, '127.0.0.1'), 'listening');
  defer(relay.close);
  return relay;
}
