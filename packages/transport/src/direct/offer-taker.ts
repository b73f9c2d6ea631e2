import type { Logger } from '@troupe/shared/log/logger';
import { dialOffer, knock } from './direct-tls.js';
import type { Note, Offer } from './notes.js';
import type { Negotiator, TwoLaneChannel } from './two-lane-channel.js';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 15_000;
/** What a replica announces by default when it has reached a NATS server on its own machine. */
const LOOPBACK = /^(127\.|::1$)/;

/** What the links of one process share. */
export interface Dialler {
  readonly isNatsDown: boolean;
  /** The hosts that have been logged as out of reach. A firewall hides all their replicas alike. */
  readonly warnedOf: Set<string>;
  readonly log: Logger;
}

/** The router's end: it dials each offer, and after a failure asks for another. */
export class OfferTaker implements Negotiator {
  #offer: Offer | undefined;
  /** Why the last offer came to nothing. */
  #failure: string | undefined;
  #movedAt: number | undefined;
  #retryMs = FIRST_RETRY_MS;
  #timer: NodeJS.Timeout | undefined;
  #hasWarned = false;

  constructor(
    private readonly channel: TwoLaneChannel,
    private readonly dialler: Dialler,
  ) {}

  get hasPartner(): boolean {
    return this.#offer !== undefined;
  }

  hear(note: Note): void {
    if (note.type !== 'offer') return;
    // Only a new offer shows that the failure was the lane's, and not the replica's end.
    if (this.#failure) this.#warn(note, this.#failure);
    this.#offer = note;
    // While NATS is up, it tells more than a knock could.
    const isThere = async (): Promise<boolean> => !this.dialler.isNatsDown || knock(note);
    this.channel.useSocket((onread) => dialOffer(note, onread), isThere);
  }

  moved(): void {
    const { host, port } = this.#offer as Offer;
    this.#movedAt = performance.now();
    if (this.#hasWarned && this.dialler.warnedOf.delete(host)) {
      this.dialler.log.info(`Calling ${host} directly again`, { port });
    }
    this.#hasWarned = false;
  }

  lost(cause: string): void {
    // A lane that is cut as soon as it is made gets the same growing pauses as one that never is.
    const lastedMs = performance.now() - (this.#movedAt ?? Number.POSITIVE_INFINITY);
    if (lastedMs > MAX_RETRY_MS) this.#retryMs = FIRST_RETRY_MS;
    this.#movedAt = undefined;
    this.#failure = cause;
    this.#askLater();
    this.#retryMs = Math.min(MAX_RETRY_MS, this.#retryMs * 2);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  /** Not while the peer may be dead: after a note, the frames before it count as delivered. */
  #askLater(): void {
    this.#timer = setTimeout(() => {
      if (this.channel.backlogged) this.#askLater();
      else this.channel.tell({ type: 'ask' });
    }, this.#retryMs).unref();
  }

  #warn({ host, port }: Offer, cause: string): void {
    const { warnedOf, log } = this.dialler;
    const isNews = !this.#hasWarned && !warnedOf.has(host);
    this.#hasWarned = true;
    if (!isNews) return;
    warnedOf.add(host);
    const advice = LOOPBACK.test(host)
      ? 'If it is on another machine, give its agent a --direct-host that is not loopback'
      : "If this lasts, check the firewall and its agent's --direct-host";
    log.warn(
      `Cannot call a replica directly at ${host}, port ${port}: ${cause}. Using NATS, and trying ` +
        `again. ${advice}, or pass --direct off.`,
    );
  }
}
