import { randomBytes, randomInt } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer, type Server, type TLSSocket } from 'node:tls';
import type { DirectSettings } from '@troupe/protocol/agent/settings';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { TLS_OPTIONS } from './direct-tls.js';
import type { Offer } from './notes.js';
import { Strangers } from './strangers.js';

const RETRY_MS = 1000;
const BACKLOG = 4096;

interface Ticket {
  key: Buffer;
  admit(socket: Socket): void;
}

/** A replica's TCP port. It admits a connection only with the key of an offer, and each key once. */
export class DirectPort {
  readonly #tickets = new Map<string, Ticket>();
  readonly #claimed = new WeakMap<TLSSocket, string>();
  readonly #strangers = new Strangers();
  readonly #server: Server;
  #announced: Pick<Offer, 'host' | 'port'> | undefined;
  /** Links that have no offer yet, because there is no port. */
  readonly #waiting = new Set<() => void>();
  #isClosed = false;

  constructor(
    private readonly settings: DirectSettings,
    /** The address by which this machine reaches NATS, while it does. */
    private readonly natsFacing: () => string | undefined,
    private readonly log: Logger,
  ) {
    const pskCallback = (socket: TLSSocket, ticket: string): Buffer | null => {
      this.#claimed.set(socket, ticket);
      return this.#tickets.get(ticket)?.key ?? null;
    };
    this.#server = createServer({ ...TLS_OPTIONS, pskCallback, noDelay: true })
      .on('connection', (socket: Socket) => this.#strangers.add(socket))
      .on('secureConnection', (socket) => this.#admit(socket))
      // Such as a connection that found no file descriptor free. Its router tries again.
      .on('error', () => {});
    void this.#keepTryingToListen();
  }

  /** Calls `send` once there is a port. Returns a function that withdraws the offer. */
  offer(send: (offer: Offer) => void, admit: Ticket['admit']): () => void {
    const [ticket, key] = [randomBytes(12).toString('hex'), randomBytes(32)];
    const announce = (): void => {
      if (this.#announced) send({ ...this.#announced, ticket, key: key.toString('hex') });
      else this.#waiting.add(announce);
    };
    this.#tickets.set(ticket, { key, admit });
    announce();
    return () => {
      this.#tickets.delete(ticket);
      this.#waiting.delete(announce);
    };
  }

  close(): void {
    this.#isClosed = true;
    this.#server.close();
    this.#strangers.dismissAll();
  }

  #admit(socket: TLSSocket): void {
    const name = this.#claimed.get(socket) ?? '';
    const ticket = this.#tickets.get(name);
    // TLS calls a handshake by a pre-shared key a resumption.
    if (!ticket || !socket.isSessionReused()) return void socket.destroy();
    this.#tickets.delete(name);
    this.#strangers.remove(socket);
    ticket.admit(socket);
  }

  /** In a rollout, the ports of a small range come free only as the old replicas exit. */
  async #keepTryingToListen(): Promise<void> {
    let hasWarned = false;
    while (!this.#isClosed && !this.#announced) {
      try {
        await this.#listen();
      } catch (error) {
        if (!hasWarned) this.log.warn(`Taking calls over NATS for now: ${messageOf(error)}`);
        hasWarned = true;
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
    if (this.#isClosed) return void this.#server.close();
    this.log[hasWarned ? 'info' : 'debug']('Taking calls directly', this.#announced);
    for (const announce of this.#waiting) announce();
    this.#waiting.clear();
  }

  async #listen(): Promise<void> {
    const { host: given, ports: [from, to] = [0, 0] } = this.settings;
    // An address that is not the machine's own is forwarded to it, as to a container.
    const host = (given && (await ownAddress(given))) || this.natsFacing();
    if (!host) throw new Error('the address that reaches NATS is unknown. Pass --direct-host.');
    const count = to - from + 1;
    const first = randomInt(count);
    for (let tried = 0; tried < count; tried++) {
      const port = from + ((first + tried) % count);
      try {
        await once(this.#server.listen({ host, port, backlog: BACKLOG }), 'listening');
        const bound = this.#server.address() as AddressInfo;
        this.#announced = { host: given ?? host, port: bound.port };
        return;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
      }
    }
    throw new Error(`every port of --direct-ports ${from}-${to} is in use on ${host}.`);
  }
}

async function ownAddress(host: string): Promise<string | undefined> {
  const own = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  const found = await lookup(host, { all: true }).catch(() => []);
  return found.find(({ address }) => own.some((one) => one.address === address))?.address;
}
