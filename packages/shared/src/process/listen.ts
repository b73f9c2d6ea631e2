import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { OperatorError } from '../errors/operator-error.js';
import { messageOf } from '../errors/thrown.js';

/** Room for a burst of connections; the kernel lowers it to its own limit. */
const BACKLOG = 4096;

/** Resolves to the URL of an HTTP server. `flag` is how the user chooses the port. */
export async function listen(
  server: Server,
  { host, port }: { host?: string; port: number },
  flag: string,
): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (error) {
    throw new OperatorError(
      (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? `Port ${port} is in use. Stop what is listening there, or pass ${flag}.`
        : `Cannot listen on ${host ?? 'this machine'}, port ${port} (${flag}): ${messageOf(error)}.`,
    );
  }
  const bound = (server.address() as AddressInfo).port;
  return `http://${host?.includes(':') ? `[${host}]` : (host ?? 'localhost')}:${bound}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}
