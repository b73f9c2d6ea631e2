import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import { messageOf, toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import {
  type NatsConnection as Client,
  DebugEvents,
  type ServerInfo,
  type Subscription,
} from 'nats';
import { PermissionError } from './nats-failure.js';

const FLUSH_TIMEOUT_MS = 2000;

export interface NatsMessage {
  readonly subject: string;
  readonly reply?: string;
  readonly data: Uint8Array;
}

export interface Subscriber {
  readonly subject: string;
  receive(message: NatsMessage): void;
}

/** The client offers no public way to its socket. */
interface ClientInternals {
  protocol: { transport: { socket?: Socket } };
}

/** One connection to one server. It ends at its first failure, and is never mended. */
export class NatsSession {
  /** Why it ended. */
  error: Error | undefined;
  /** The last that the server said of itself and its cluster. The client forgets it on closing. */
  info: ServerInfo | undefined;
  readonly localAddress: string | undefined;
  readonly #ended = deferred<Error>();
  readonly #subscriptions = new Map<Subscriber, Subscription>();

  constructor(
    readonly client: Client,
    /** Whether a refusal ends the session. */
    private readonly isFatal: (refusal: PermissionError) => boolean,
    private readonly log: Logger,
  ) {
    this.info = client.info;
    const { socket } = (client as unknown as ClientInternals).protocol.transport;
    this.localAddress = socket?.localAddress;
    void client.closed().then((error) => this.end(error || new Error('the connection closed')));
    void this.#watch();
  }

  get ended(): Promise<Error> {
    return this.#ended.promise;
  }

  publish(subject: string, reply?: string, payload?: Uint8Array): void {
    if (!this.client.isClosed()) this.client.publish(subject, payload, { reply });
  }

  subscribe(subscriber: Subscriber): void {
    if (this.client.isClosed()) return;
    const subscription = this.client.subscribe(subscriber.subject, {
      callback: (refusal, message) => {
        // A throw that escaped from here would leave the whole connection deaf.
        try {
          if (!refusal) subscriber.receive(message);
        } catch (thrown) {
          const { stack } = toError(thrown);
          this.log.error(`Cannot handle a NATS message: ${messageOf(thrown)}`, { stack });
        }
      },
    });
    this.#subscriptions.set(subscriber, subscription);
  }

  unsubscribe(subscriber: Subscriber): void {
    this.#subscriptions.get(subscriber)?.unsubscribe();
    this.#subscriptions.delete(subscriber);
  }

  /** Resolves when the server has taken or refused all that was sent, or is late in saying so. */
  async flush(): Promise<void> {
    const answered = Promise.race([this.client.flush(), this.ended]);
    await finishesWithin(answered, FLUSH_TIMEOUT_MS).catch(() => false);
    // A refusal arrives ahead of the flush's answer, but takes more promises to reach `#watch`.
    await nextTurn();
  }

  end(error: Error): void {
    if (this.error) return;
    this.error = error;
    this.#ended.resolve(error);
    void this.client.close();
  }

  async #watch(): Promise<void> {
    for await (const { type, permissionContext } of this.client.status()) {
      this.info = this.client.info ?? this.info;
      // Left to itself, the client would first wait for a frozen server to read what was written.
      if (type === DebugEvents.StaleConnection) this.end(new Error('the server does not answer'));
      if (!permissionContext) continue;
      const { operation, subject } = permissionContext;
      const refusal = new PermissionError(
        operation === 'publish' ? 'publish' : 'subscribe',
        subject,
      );
      if (this.isFatal(refusal)) this.end(refusal);
    }
  }
}
