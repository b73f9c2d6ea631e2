import { listen } from '@troupe/shared/process/listen';
import type { ServerFlags } from '../flags.js';

const MAX_CONNECTIONS = 1024;
const CONNECTION_MS = 5000;

/** An agent's only HTTP port. It lasts as long as the process, and so answers through a drain. */
export async function openHealthPort({ healthPort: port }: ServerFlags): Promise<void> {
  if (port === undefined) return;
  const { createServer } = await import('node:http');
  const server = createServer(({ method, url = '' }, response) => {
    const isProbe = (method === 'GET' || method === 'HEAD') && /^\/-\/livez\/?(\?|$)/.test(url);
    response.writeHead(isProbe ? 200 : 404, { 'content-type': 'text/plain', connection: 'close' });
    response.end(isProbe ? 'ok\n' : 'This port has only GET /-/livez.\n');
  });
  server.maxConnections = MAX_CONNECTIONS;
  server.on('connection', (socket) => {
    const timer = setTimeout(() => socket.destroy(), CONNECTION_MS).unref();
    socket.unref().on('close', () => clearTimeout(timer));
  });
  // On every address, since probes come from outside a container, and the answer tells nothing.
  await listen(server.unref(), { port }, '--health-port');
}
