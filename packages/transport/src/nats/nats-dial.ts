import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createConnection, isIP } from 'node:net';
import type { NatsSettings } from '@troupe/protocol/agent/settings';
import {
  type NatsConnection as Client,
  type ConnectionOptions,
  connect,
  credsAuthenticator,
} from 'nats';
import { type NatsServer, parseNatsUrl } from './nats-servers.js';

const DIAL_TIMEOUT_MS = 3000;
/** The client's timeout covers the lookup too, where each dead name server costs 5 s. */
const DIAL_BY_NAME_TIMEOUT_MS = 15_000;

/**
 * Resolves once the server has greeted a plain socket. The client cannot close the socket of a dial
 * that timed out, so redialling a frozen server with it would leak one socket an attempt.
 */
export async function awaitGreeting(
  { host, port }: NatsServer,
  signal: AbortSignal,
): Promise<void> {
  const socket = createConnection({ host, port });
  const startTimer = (): void => void socket.setTimeout(DIAL_TIMEOUT_MS);
  if (isIP(host)) startTimer();
  else socket.once('lookup', startTimer);
  socket.on('timeout', () => socket.destroy(new Error('the server does not answer')));
  socket.on('end', () => socket.destroy(new Error('the server hung up')));
  socket.on('error', () => {});
  try {
    await once(socket, 'data', { signal });
  } finally {
    socket.destroy();
  }
}

/** A client for one connection. Files are read for each, so rotated secrets need no restart. */
export async function dial(server: NatsServer, settings: NatsSettings): Promise<Client> {
  const urls = settings.urls.map(parseNatsUrl);
  return connect({
    ...(await loginOptions(settings, urls)),
    ...tlsOptions(server, settings, urls),
    servers: server.address,
    name: 'troupe',
    reconnect: false,
    // The client's own lookup bypasses /etc/hosts, and waits out every slow name server.
    resolve: false,
    timeout: isIP(server.host) ? DIAL_TIMEOUT_MS : DIAL_BY_NAME_TIMEOUT_MS,
    // A frozen or cut-off server is left after about 4 s.
    pingInterval: 1000,
    maxPingOut: 3,
  });
}

async function loginOptions(settings: NatsSettings, urls: URL[]): Promise<ConnectionOptions> {
  if (settings.credentialsFile) {
    return { authenticator: credsAuthenticator(await readFile(settings.credentialsFile)) };
  }
  const login = urls.find((url) => url.username);
  if (!login) return {};
  const user = decodeURIComponent(login.username);
  return login.password ? { user, pass: decodeURIComponent(login.password) } : { token: user };
}

function tlsOptions(server: NatsServer, settings: NatsSettings, urls: URL[]): ConnectionOptions {
  const { caFile, certFile, keyFile } = settings;
  const wanted = caFile || certFile || urls.some((url) => url.protocol === 'tls:');
  if (!wanted && !server.expectsTls) return {};
  // The client passes these on to `tls.connect`.
  const tls = { caFile, certFile, keyFile, ...(server.tlsName && { servername: server.tlsName }) };
  return { tls };
}
