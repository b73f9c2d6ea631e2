import { hasCapability } from '@troupe/protocol/version';
import type { DirectPort } from './direct-port.js';
import type { Note } from './notes.js';
import type { Negotiator, TwoLaneChannel } from './two-lane-channel.js';

/** The replica's end: it offers its port when the link opens, and again whenever it is asked. */
export class OfferMaker implements Negotiator {
  readonly hasPartner: boolean;
  #withdraw: (() => void) | undefined;

  constructor(
    private readonly channel: TwoLaneChannel,
    private readonly port: DirectPort,
  ) {
    this.hasPartner = hasCapability(channel.peerCapabilities, 'direct');
    if (this.hasPartner) this.#offer();
  }

  hear({ type }: Note): void {
    if (type !== 'ask') return;
    this.stop();
    this.channel.dropSocket('the peer asks for another');
    this.#offer();
  }

  stop(): void {
    this.#withdraw?.();
  }

  #offer(): void {
    const { channel } = this;
    this.#withdraw = this.port.offer(
      (offer) => channel.tell({ type: 'offer', ...offer }),
      (socket) => {
        channel.useSocket(socket);
        channel.move();
      },
    );
  }
}
