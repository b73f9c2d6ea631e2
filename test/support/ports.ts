import { connect, createServer, type Server } from 'node:net';

// Below the ephemeral range, so that no outgoing connection can take a port before its server does.
const FIRST_PORT = 20_000;
const PORT_COUNT = 6_000;

/**
 * A loopback port that stays this test run's own, even while nothing listens on it. The claim is a
 * listener on a twin port, which other runs try first and the system frees when this run ends.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < PORT_COUNT; attempt++) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    const claim = await tryListen(port + PORT_COUNT);
    if (claim && (await isFree(port))) return port;
    claim?.close();
  }
  throw new Error(`No free port from ${FIRST_PORT} to ${FIRST_PORT + PORT_COUNT}.`);
}

/** Whether a server could listen on this loopback port now. */
export async function isFree(port: number): Promise<boolean> {
  const server = await tryListen(port);
  if (server) await new Promise((resolve) => server.close(resolve));
  return server !== undefined;
}

export function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return new Promise<boolean>((resolve) => {
    socket.once('connect', () => resolve(true)).once('error', () => resolve(false));
  }).finally(() => socket.destroy());
}

function tryListen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}
