// A silent socket proves nothing: its peer may be computing, and blocked is not dead. So no timeout
// ends it. It is given up only on evidence, which is sought by other ways to the same peer.

import type { Channel } from '../channel.js';
import { PROBE_PERIOD_MS } from '../framed-link.js';

/** Three seconds, in which TCP gets over a few lost packets by itself. */
const MAX_DOUBTS = 12;
const KNOCK_PERIODS = 4;

/** Resolves to false if the peer's machine cannot be reached. */
export type Knock = () => Promise<boolean>;

/** Finds out whether a socket that owes an answer has been cut, as by a firewall. */
export class SocketWatch {
  #timer: NodeJS.Timeout | undefined;
  #silentPeriods = 0;
  #doubts = 0;
  #heardOverNats = false;
  #isKnocking = false;

  constructor(
    private readonly socket: Channel,
    private readonly nats: Channel,
    private readonly onCut: (cause: string) => void,
    private readonly knock?: Knock,
  ) {}

  start(): void {
    this.#timer ??= setInterval(() => this.#tick(), PROBE_PERIOD_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.heardOverSocket();
  }

  heardOverSocket(): void {
    this.#silentPeriods = this.#doubts = 0;
    this.#heardOverNats = false;
  }

  heardOverNats(): void {
    this.#heardOverNats = true;
    // The peer may be in doubt itself, with its probes stuck behind a large frame that we are reading.
    this.socket.probe();
  }

  #tick(): void {
    // A peer that NATS cannot find may be dead. Back on NATS, the link asks its witness.
    if (this.#heardOverNats || this.nats.unreachable) this.#doubts++;
    this.#heardOverNats = false;
    if (this.#doubts >= MAX_DOUBTS) return void this.onCut('nothing comes back');
    if (++this.#silentPeriods % KNOCK_PERIODS === 0) void this.#knock();
    this.socket.probe();
    this.nats.probe();
  }

  async #knock(): Promise<void> {
    if (!this.knock || this.#isKnocking) return;
    this.#isKnocking = true;
    const silentPeriods = this.#silentPeriods;
    const isThere = await this.knock();
    this.#isKnocking = false;
    if (!isThere && this.#silentPeriods >= silentPeriods) this.onCut('its machine does not answer');
  }
}
