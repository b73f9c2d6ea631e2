import { readFile } from 'node:fs/promises';
import type { NatsSettings } from '@troupe/protocol/agent/settings';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf, toError } from '@troupe/shared/errors/thrown';
import { type Logger, redactUrls } from '@troupe/shared/log/logger';
import { type ConnectionOptions, connect, credsAuthenticator, Events } from 'nats';
import { NodeTransport } from 'nats/lib/src/node_transport.js';

const FLUSH_TIMEOUT_MS = 2000;

// The client leaves a dial that timed out open. If the server was only frozen, that socket connects
// later, its end is taken for the end of the connection in use, and a second connection then delivers
// every message twice, for good. The client calls `discard` on it, which does nothing in Node.js.
NodeTransport.prototype.discard = function (this: NodeTransport): void {
  this.setupHandlers = (): void => {
    this.socket?.removeAllListeners();
    this.socket?.on('error', () => {}).destroy();
  };
  this.setupHandlers();
};

/** The little of NATS that Troupe uses. */
export interface NatsConnection {
  readonly maxPayloadBytes: number;
  /** With no subscriber, the server sends an empty message to `reply`. */
  publish(subject: string, reply: string, payload?: Uint8Array): void;
  /** Returns a function that unsubscribes. */
  subscribe(subject: string, receive: (message: NatsMessage) => void): () => void;
  /** Resolves when the server has all that was sent, or has failed to say so in time. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

export interface NatsMessage {
  readonly subject: string;
  readonly reply?: string;
  readonly data: Uint8Array;
}

export interface NatsWatcher {
  disconnected(): void;
  reconnected(): void;
}

function parseUrl(text: string): URL {
  const url = text.includes('://') ? text : `nats://${text}`;
  if (URL.canParse(url) && /^(nats|tls):\/\/./.test(url)) return new URL(url);
  throw new OperatorError(`"${redactUrls(url)}" is not a NATS URL, such as nats://127.0.0.1:4222.`);
}

async function securityOptions(settings: NatsSettings, urls: URL[]): Promise<ConnectionOptions> {
  const { credentialsFile, caFile, certFile, keyFile } = settings;
  const options: ConnectionOptions = {};
  const login = urls.find((url) => url.username);
  if (credentialsFile) options.authenticator = credsAuthenticator(await readFile(credentialsFile));
  else if (login?.password) {
    options.user = decodeURIComponent(login.username);
    options.pass = decodeURIComponent(login.password);
  } else if (login) options.token = decodeURIComponent(login.username);
  if (caFile || certFile || urls.some((url) => url.protocol === 'tls:')) {
    options.tls = { caFile, certFile, keyFile };
  }
  return options;
}

export async function connectToNats(
  settings: NatsSettings,
  waitForServer: boolean,
  watcher: NatsWatcher,
  log: Logger,
): Promise<NatsConnection> {
  const urls = settings.urls.map(parseUrl);
  const servers = urls.map((url) => url.host);
  const client = await securityOptions(settings, urls)
    .then((security) =>
      connect({
        ...security,
        servers,
        name: 'troupe',
        waitOnFirstConnect: waitForServer,
        maxReconnectAttempts: -1,
        ignoreAuthErrorAbort: true,
        reconnectTimeWait: 250,
        timeout: 3000,
        // A frozen or cut-off server is left after about 4 s.
        pingInterval: 1000,
        maxPingOut: 3,
      }),
    )
    .catch((error: unknown) => {
      throw new OperatorError(
        `Cannot connect to NATS at ${servers.join(', ')}: ${redactUrls(messageOf(error))}. ` +
          'Check that it is running, and the address and credentials in --nats.',
      );
    });

  void (async () => {
    for await (const { type, data } of client.status()) {
      if (type === Events.Disconnect) {
        log.warn('Lost the connection to NATS; reconnecting', { server: data });
        watcher.disconnected();
      } else if (type === Events.Reconnect) {
        log.info('Reconnected to NATS', { server: data });
        watcher.reconnected();
      } else if (type === Events.Error) log.warn(`NATS reports an error: ${data}`);
    }
  })();

  const flush = async (): Promise<void> => {
    await finishesWithin(client.flush(), FLUSH_TIMEOUT_MS).catch(() => false);
  };
  return {
    get maxPayloadBytes() {
      return client.info?.max_payload ?? 1024 * 1024;
    },
    publish(subject, reply, payload) {
      if (!client.isClosed()) client.publish(subject, payload, { reply });
    },
    subscribe(subject, receive) {
      const subscription = client.subscribe(subject, {
        callback(error, message) {
          // A throw that escaped from here would leave the whole connection deaf.
          try {
            if (error) throw error;
            receive(message);
          } catch (thrown) {
            log.error(`Cannot handle a NATS message: ${messageOf(thrown)}`, {
              stack: toError(thrown).stack,
            });
          }
        },
      });
      return () => subscription.unsubscribe();
    },
    flush,
    close: () => flush().then(() => client.close()),
  };
}
