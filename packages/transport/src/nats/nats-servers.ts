import { randomInt } from 'node:crypto';
import { isIP } from 'node:net';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { redactUrls } from '@troupe/shared/log/logger';
import type { ServerInfo } from 'nats';

const DEFAULT_PORT = 4222;

export interface NatsServer {
  /** The host and port, with no secret. */
  readonly address: string;
  readonly host: string;
  readonly port: number;
  /** The name that its certificate must bear, if there is one to go by. */
  readonly tlsName: string | undefined;
  /** The server that told us of this one speaks TLS. */
  readonly expectsTls: boolean;
}

export function parseNatsUrl(text: string): URL {
  const url = text.includes('://') ? text : `nats://${text}`;
  if (URL.canParse(url) && /^(nats|tls):\/\/./.test(url)) return new URL(url);
  throw new OperatorError(`"${redactUrls(url)}" is not a NATS URL, such as nats://127.0.0.1:4222.`);
}

function serverAt(url: URL): NatsServer {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = Number(url.port || DEFAULT_PORT);
  const tlsName = isIP(host) ? undefined : host;
  return { address: `${url.hostname}:${port}`, host, port, tlsName, expectsTls: false };
}

/** The servers that were configured, and those of their cluster that they have told us of. */
export class NatsServers {
  readonly #configured: NatsServer[];
  #gossiped: NatsServer[] = [];
  #lastUsed: string | undefined;

  constructor(urls: readonly URL[]) {
    this.#configured = urls.map(serverAt);
  }

  /** Shuffled, so that clients spread out. The server that was just lost comes last. */
  inDialOrder(): NatsServer[] {
    const order: NatsServer[] = [];
    const all = [...this.#configured, ...this.#gossiped];
    const isLost = ({ address }: NatsServer): boolean => address === this.#lastUsed;
    for (const server of all.filter((server) => !isLost(server))) {
      order.splice(randomInt(order.length + 1), 0, server);
    }
    return [...order, ...all.filter(isLost)];
  }

  /** Call it on leaving `server`, with the last that it said of its cluster. */
  leave(server: NatsServer, info: ServerInfo | undefined): void {
    this.#lastUsed = server.address;
    if (!info?.connect_urls) return;
    const expectsTls = Boolean(info.tls_required || info.tls_available);
    this.#gossiped = info.connect_urls
      .filter((address) => URL.canParse(`nats://${address}`))
      .map((address) => serverAt(new URL(`nats://${address}`)))
      .filter(({ address }) => !this.#configured.some((known) => known.address === address))
      // Servers gossip IP addresses, while their certificates bear the name that we were given.
      .map((peer) => ({ ...peer, tlsName: peer.tlsName ?? server.tlsName, expectsTls }));
  }
}
