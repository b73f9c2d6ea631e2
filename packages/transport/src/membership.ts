import { applyChange } from '@troupe/protocol/control/changes';
import {
  CONTROLLER_ADDRESS,
  type ControllerMessage,
  type Instruction,
  type MemberMessage,
  REPORT_PERIOD_MS,
  type Report,
} from '@troupe/protocol/control/messages';
import type { Link, Transport } from './transport.js';

const REDIAL_MS = 100;
const MAX_REDIAL_MS = 400;
/** The leader answers every report. This many unanswered, and another may have taken its place. */
const MAX_UNANSWERED_REPORTS = 3;
/** Any other kind is a later release's, and is ignored. */
const KNOWN_KINDS: Record<ControllerMessage['type'], true> = {
  ack: true,
  change: true,
  ingresses: true,
  routes: true,
  orders: true,
  applications: true,
};

export interface Member {
  hello(epoch: number): MemberMessage;
  /** Called just ahead of each periodic report, for figures that cannot be read synchronously. */
  measure?(): Promise<void>;
  /** `first` on a link: the controller may be new, and must be told everything. */
  report(first: boolean): Report;
  /** The controller has this report. */
  delivered?(report: Report): void;
  obey(instruction: Instruction): void;
}

/** Keeps an agent or a proxy in touch with whichever controller leads, and fences out old ones. */
export class Membership {
  #link: Link<MemberMessage> | undefined;
  #open = false;
  #epoch = 0;
  #unanswered = 0;
  /** Oldest first, which is the order of their acknowledgements. */
  #unacknowledged: Report[] = [];
  /** The last instruction of each kind, which the next may be a change of. */
  readonly #obeyed = new Map<Instruction['type'], Instruction>();
  #reportDue = false;
  #redialMs = REDIAL_MS;
  #redial: NodeJS.Timeout | undefined;
  readonly #timer = setInterval(() => this.#tick(), REPORT_PERIOD_MS);

  constructor(
    private readonly transport: Transport,
    private readonly member: Member,
  ) {
    this.#dial();
  }

  get connected(): boolean {
    return this.#open;
  }

  /** For news that should not wait for the next period. Calls in one turn share a report. */
  reportSoon(): void {
    if (this.#reportDue) return;
    this.#reportDue = true;
    setImmediate(() => {
      this.#reportDue = false;
      this.#report(false);
    });
  }

  /** Sends a last report, and says that this member will not be back. */
  leave(): void {
    this.#report(false);
    this.#link?.send({ type: 'goodbye' });
    clearInterval(this.#timer);
    this.#hangUp();
  }

  #tick(): void {
    if (this.#link && ++this.#unanswered > MAX_UNANSWERED_REPORTS) this.#dialAgain();
    void this.member.measure?.();
    this.reportSoon();
  }

  #report(first: boolean): void {
    if (!this.#open) return;
    const report = this.member.report(first);
    this.#unacknowledged.push(report);
    this.#link?.send(report);
  }

  #dial(): void {
    this.#unanswered = 0;
    this.#unacknowledged = [];
    this.#link = this.transport.connect<ControllerMessage, MemberMessage>(CONTROLLER_ADDRESS, {
      opened: () => {
        this.#open = true;
        this.#link?.send(this.member.hello(this.#epoch));
        this.#report(true);
      },
      message: (message) => this.#receive(message),
      closed: () => this.#dialAgain(),
    });
  }

  #receive(message: ControllerMessage): void {
    if (!Object.hasOwn(KNOWN_KINDS, message.type)) return;
    this.#unanswered = 0;
    // An ack is not fenced: a controller that is still adopting members has no epoch yet.
    if (message.type === 'ack') {
      const report = this.#unacknowledged.shift();
      if (report) this.member.delivered?.(report);
      return;
    }
    if (message.epoch < this.#epoch) {
      this.#dialAgain();
      return;
    }
    this.#epoch = message.epoch;
    this.#redialMs = REDIAL_MS;
    const instruction =
      message.type === 'change'
        ? (applyChange(this.#obeyed.get(message.of), message.change) as Instruction)
        : message;
    this.#obeyed.set(instruction.type, instruction);
    this.member.obey(instruction);
  }

  #dialAgain(): void {
    this.#hangUp();
    this.#redial = setTimeout(() => this.#dial(), this.#redialMs);
    this.#redialMs = Math.min(MAX_REDIAL_MS, this.#redialMs * 2);
  }

  #hangUp(): void {
    clearTimeout(this.#redial);
    this.#link?.close();
    this.#link = undefined;
    this.#open = false;
  }
}
