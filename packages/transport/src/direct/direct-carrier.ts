import type { DirectSettings } from '@troupe/protocol/agent/settings';
import type { Logger } from '@troupe/shared/log/logger';
import type { Carrier, Channel, ChannelEvents, MakeChannel } from '../channel.js';
import type { NatsCarrier } from '../nats/nats-carrier.js';
import { DirectPort } from './direct-port.js';
import { OfferMaker } from './offer-maker.js';
import { type Dialler, OfferTaker } from './offer-taker.js';
import { TwoLaneChannel } from './two-lane-channel.js';

/** NATS finds each peer and opens each link. A link to a replica then moves to a socket. */
export class DirectCarrier implements Carrier, Dialler {
  readonly warnedOf = new Set<string>();
  #port: DirectPort | undefined;

  constructor(
    private readonly nats: NatsCarrier,
    /** Given only to a process that opens a port for the links that it accepts. */
    private readonly portSettings: DirectSettings | undefined,
    readonly log: Logger,
  ) {}

  get downMs(): number {
    return this.nats.downMs;
  }

  get isNatsDown(): boolean {
    return this.nats.downMs > 0;
  }

  get fault(): string | undefined {
    return this.nats.fault;
  }

  dial(address: string, events: ChannelEvents): Channel {
    return new TwoLaneChannel(
      (natsEvents) => this.nats.dial(address, natsEvents),
      events,
      (channel) => new OfferTaker(channel, this),
    );
  }

  listen(address: string, accept: (make: MakeChannel) => void): Promise<() => void> {
    const { nats, portSettings, log } = this;
    if (!portSettings) return nats.listen(address, accept);
    this.#port ??= new DirectPort(portSettings, () => nats.localAddress, log);
    const port = this.#port;
    return nats.listen(address, (makeNats) =>
      accept((events) => new TwoLaneChannel(makeNats, events, (own) => new OfferMaker(own, port))),
    );
  }

  vouch(name: string): () => void {
    return this.nats.vouch(name);
  }

  close(): Promise<void> {
    this.#port?.close();
    return this.nats.close();
  }
}
