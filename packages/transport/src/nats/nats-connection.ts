import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsSettings } from '@troupe/protocol/agent/settings';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { Logger } from '@troupe/shared/log/logger';
import { awaitGreeting, dial } from './nats-dial.js';
import { type Failure, type PermissionError, toFailure } from './nats-failure.js';
import { Outage } from './nats-outage.js';
import { type NatsServer, NatsServers, parseNatsUrl } from './nats-servers.js';
import { NatsSession, type Subscriber } from './nats-session.js';
import type { Subjects } from './nats-subjects.js';

const REDIAL_MS = 250;
/** The server logs each refusal, and only an operator can end them. */
const REDIAL_WHEN_REFUSED_MS = 1000;
const DEFAULT_MAX_PAYLOAD_BYTES = 1024 * 1024;
/** No process has this name or address, so publishing to it only tries the permission. */
const NOBODY = '-';

export interface NatsWatcher {
  disconnected(): void;
  /** The outage has outlasted its grace. */
  gaveUp(): void;
  reconnected(): void;
}

/**
 * The little of NATS that Troupe uses, kept up through one session after another. A session counts
 * only once the server has allowed all that this process needs: a refusal is an outage.
 */
export class NatsConnection {
  #session: NatsSession | undefined;
  #outage: Outage | undefined;
  #hasDialled = false;
  #hasWarnedOfWitness = false;
  /** Tried again by each new session, or a refusal of this one subject would seem to have passed. */
  #refusedSubject: string | undefined;
  readonly #servers: NatsServers;
  readonly #subscribers = new Set<Subscriber>();
  readonly #closing = new AbortController();

  constructor(
    private readonly settings: NatsSettings,
    private readonly subjects: Subjects,
    private readonly watcher: NatsWatcher,
    private readonly log: Logger,
  ) {
    this.#servers = new NatsServers(settings.urls.map(parseNatsUrl));
  }

  get maxPayloadBytes(): number {
    return this.#session?.info?.max_payload ?? DEFAULT_MAX_PAYLOAD_BYTES;
  }

  /** This machine's end of the latest connection. */
  get localAddress(): string | undefined {
    return this.#session?.localAddress;
  }

  get outage(): Outage | undefined {
    return this.#outage;
  }

  /** Makes the first connection. A refusal is an error even with `waitForServer`. */
  async open(waitForServer: boolean): Promise<void> {
    for (let round = 0; ; round++) {
      const failure = await this.#tryEachServer();
      if (!failure) return;
      if (failure.refused || !waitForServer) throw this.#cannotConnect(failure);
      if (round === 0) this.log.warn(`Waiting for NATS: ${failure.cause}`);
      await sleep(REDIAL_MS);
    }
  }

  /** With no subscriber, the server sends an empty message to `reply`. In an outage, it is lost. */
  publish(subject: string, reply: string | undefined, payload?: Uint8Array): void {
    this.#session?.publish(subject, reply, payload);
  }

  /** Holds through reconnections. Returns a function that unsubscribes. */
  subscribe(subject: string, receive: Subscriber['receive']): () => void {
    const subscriber = { subject, receive };
    this.#subscribers.add(subscriber);
    this.#session?.subscribe(subscriber);
    return () => {
      this.#subscribers.delete(subscriber);
      this.#session?.unsubscribe(subscriber);
    };
  }

  /** Waits a short while for the server to take what was sent, and throws if it refuses. */
  async confirm(): Promise<void> {
    const session = this.#session;
    await session?.flush();
    const failure = session?.error && toFailure(session.error);
    if (failure?.refused) throw this.#cannotConnect(failure);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#outage?.end();
    await this.#session?.flush();
    await this.#session?.client.close();
  }

  /** Resolves to nothing once connected, or else to the most telling of the failures. */
  async #tryEachServer(): Promise<Failure | undefined> {
    let failure: Failure | undefined;
    for (const server of this.#servers.inDialOrder()) {
      try {
        await this.#connectTo(server);
        return undefined;
      } catch (thrown) {
        if (!failure?.refused) failure = toFailure(thrown);
      }
    }
    return failure;
  }

  async #connectTo(server: NatsServer): Promise<void> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    // The first dial goes without, since a TLS server logs each greeting as a failed handshake.
    if (this.#hasDialled) await awaitGreeting(server, signal);
    this.#hasDialled = true;
    const session = new NatsSession(await dial(server, this.settings), this.#isFatal, this.log);
    this.#session = session;
    for (const subscriber of this.#subscribers) session.subscribe(subscriber);
    session.publish(this.subjects.inbox(NOBODY));
    session.publish(this.#refusedSubject ?? this.subjects.listener(NOBODY));
    await session.flush();
    if (signal.aborted) session.end(new Error('the transport was closed'));
    if (session.error) throw session.error;
    this.#refusedSubject = undefined;
    void this.#replaceWhenEnded(session, server);
  }

  async #replaceWhenEnded(session: NatsSession, server: NatsServer): Promise<void> {
    const { signal } = this.#closing;
    this.#endOutage(server);
    const error = await session.ended;
    if (signal.aborted) return;
    this.#servers.leave(server, session.info);
    this.log.warn('Lost the connection to NATS; reconnecting', { server: server.address });
    const outage = new Outage(toFailure(error), () => this.watcher.gaveUp(), this.log);
    this.#outage = outage;
    this.watcher.disconnected();
    while (!signal.aborted) {
      const failure = await this.#tryEachServer();
      if (!failure) return;
      outage.failure = failure;
      const pauseMs = failure.refused ? REDIAL_WHEN_REFUSED_MS : REDIAL_MS;
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  }

  #endOutage(server: NatsServer): void {
    if (!this.#outage) return;
    this.#outage.end();
    this.#outage = undefined;
    this.log.info('Reconnected to NATS', { server: server.address });
    this.watcher.reconnected();
  }

  readonly #isFatal = ({ operation, subject, message }: PermissionError): boolean => {
    if (!this.subjects.isWitness(subject)) {
      if (operation === 'publish') this.#refusedSubject = subject;
      return true;
    }
    // Calls flow without witnesses, as they did in the first release.
    if (!this.#hasWarnedOfWitness) {
      this.log.warn(`A blocked replica may be taken for dead: in NATS, ${message}`);
    }
    this.#hasWarnedOfWitness = true;
    return false;
  };

  #cannotConnect({ cause, refused }: Failure): OperatorError {
    const servers = this.settings.urls.map((url) => parseNatsUrl(url).host).join(', ');
    const advice = refused
      ? `Check the credentials, and that they may publish and subscribe to ${this.subjects.all}.`
      : 'Check that it is running, and the address and credentials in --nats.';
    return new OperatorError(`Cannot connect to NATS at ${servers}: ${cause}. ${advice}`);
  }
}
