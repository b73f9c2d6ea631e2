import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import type { Logger } from '@troupe/shared/log/logger';
import type { Carrier, Channel, MakeChannel } from './channel.js';
import { FramedLink, PROBE_PERIOD_MS } from './framed-link.js';
import type { Accept, Lane, Link, LinkHandlers, Listener, Transport } from './transport.js';

/** How long `close` waits for last frames to reach peers that may be frozen. */
const CLOSE_GRACE_MS = 2000;

export class FramedTransport implements Transport {
  readonly #links = new Set<FramedLink>();
  readonly #channelsToReplicas = new Map<FramedLink, Channel>();
  readonly #listeners = new Set<() => void>();
  readonly #prober = setInterval(() => {
    for (const link of this.#links) link.probeIfQuiet();
  }, PROBE_PERIOD_MS).unref();
  #onEmpty: (() => void) | undefined;

  constructor(
    private readonly carrier: Carrier,
    private readonly log: Logger,
  ) {}

  get downMs(): number {
    return this.carrier.downMs;
  }

  get fault(): string | undefined {
    return this.carrier.fault;
  }

  connect<Incoming, Outgoing>(address: string, handlers: LinkHandlers<Incoming>): Link<Outgoing> {
    let channel!: Channel;
    const link = this.#makeLink((events) => {
      channel = this.carrier.dial(address, events);
      return channel;
    });
    if (handlers.carriesCalls) this.#channelsToReplicas.set(link, channel);
    link.handlers = handlers;
    return link;
  }

  async listen<Incoming, Outgoing>(
    address: string,
    accept: Accept<Incoming, Outgoing>,
  ): Promise<Listener> {
    const stop = await this.carrier.listen(address, (makeChannel) => {
      const link = this.#makeLink(makeChannel);
      link.handlers = accept(link);
      link.opened();
    });
    this.#listeners.add(stop);
    return {
      close: async () => {
        if (this.#listeners.delete(stop)) stop();
      },
    };
  }

  vouch(name: string): () => void {
    return this.carrier.vouch(name);
  }

  countLinks(): Record<Lane, number> {
    const counts = { local: 0, direct: 0, nats: 0 };
    for (const { lane } of this.#channelsToReplicas.values()) if (lane) counts[lane]++;
    return counts;
  }

  async close(): Promise<void> {
    for (const stop of this.#listeners) stop();
    this.#listeners.clear();
    for (const link of this.#links) link.close();
    if (this.#links.size > 0) {
      const { promise, resolve } = deferred();
      this.#onEmpty = resolve;
      await finishesWithin(promise, CLOSE_GRACE_MS);
    }
    for (const link of this.#links) link.abort();
    clearInterval(this.#prober);
    await this.carrier.close();
  }

  #makeLink(makeChannel: MakeChannel): FramedLink {
    const link = new FramedLink(makeChannel, this.log, (gone) => {
      this.#links.delete(gone);
      this.#channelsToReplicas.delete(gone);
      if (this.#links.size === 0) this.#onEmpty?.();
    });
    this.#links.add(link);
    return link;
  }
}
