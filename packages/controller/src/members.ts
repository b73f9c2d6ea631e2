import type {
  AgentHello,
  AgentReport,
  ControllerMessage,
  Instruction,
  MemberMessage,
  ProxyHello,
  Report,
} from '@troupe/protocol/control/messages';
import type { Demand } from '@troupe/protocol/control/routes';
import { Totals } from '@troupe/shared/metrics/totals';
import type { Link, LinkHandlers } from '@troupe/transport/transport';

/** A member whose link has closed has this long to dial again, as it does when NATS fails over. */
const REDIAL_GRACE_MS = 4000;
/** A lost member may return with its counters running on, so its last totals are kept this long. */
const REMEMBER_LOST_MS = 24 * 3600 * 1000;

/** An agent or a proxy. */
export interface Member {
  hello: AgentHello | ProxyHello;
  link: Link<ControllerMessage> | undefined;
  demand: Demand[];
  /** Counted in ticks, so that a stall of the controller's own is not held against its members. */
  silentMs: number;
  /** The last of each kind of instruction on this link. */
  told: { [Type in Instruction['type']]?: readonly unknown[] };
}

export interface MemberEvents {
  /** False turns the member away. */
  joined(hello: AgentHello | ProxyHello, returned: boolean): boolean;
  reported(member: Member, report: Report | AgentReport): void;
  left(member: Member, lost: boolean): void;
}

/** The links to agents and proxies, their liveness, and the sum of their metrics. */
export class Members {
  readonly byId = new Map<string, Member>();
  readonly totals = new Totals();
  readonly #lostAt = new Map<string, number>();
  readonly #links = new Set<Link<ControllerMessage>>();

  constructor(
    private readonly events: MemberEvents,
    private readonly timeoutMs: number,
  ) {}

  accept(link: Link<ControllerMessage>): LinkHandlers<MemberMessage> {
    let hello: Member['hello'] | undefined;
    let member: Member | undefined;
    this.#links.add(link);
    return {
      expecting: () => (member?.silentMs ?? 0) > REDIAL_GRACE_MS / 2,
      message: (message) => {
        if (message.type === 'agent' || message.type === 'proxy') hello = message;
        else if (message.type === 'goodbye') {
          if (member) this.#drop(member, false);
        } else {
          // Joined with its first report, or for a moment its replicas would seem not to be running.
          if (hello) member = this.#join(hello, link);
          hello = undefined;
          if (member) this.#hear(member, message);
          link.send({ type: 'ack', epoch: 0 });
        }
      },
      closed: () => {
        this.#links.delete(link);
        if (member?.link !== link) return;
        member.link = undefined;
        // One that has spent the grace on leaving a frozen NATS server still needs time to dial.
        member.silentMs = Math.min(member.silentMs, REDIAL_GRACE_MS / 2);
      },
    };
  }

  /** Call it each `elapsedMs`, with whether members could have reached us meanwhile. */
  checkLiveness(elapsedMs: number, reachable: boolean, now: number): void {
    for (const member of this.byId.values()) {
      member.silentMs = reachable ? member.silentMs + elapsedMs : 0;
      const limitMs = member.link ? this.timeoutMs : Math.min(this.timeoutMs, REDIAL_GRACE_MS);
      if (member.silentMs <= limitMs) continue;
      this.#lostAt.set(member.hello.id, now);
      this.#drop(member, true);
    }
    for (const [id, lostAt] of this.#lostAt) {
      if (now - lostAt < REMEMBER_LOST_MS) break;
      this.#lostAt.delete(id);
      this.totals.forget(id);
    }
  }

  close(): void {
    for (const link of this.#links) link.close();
  }

  #join(hello: Member['hello'], link: Link<ControllerMessage>): Member | undefined {
    this.#hangUp(this.byId.get(hello.id));
    if (!this.events.joined(hello, this.#lostAt.delete(hello.id))) return undefined;
    const member: Member = { hello, link, demand: [], silentMs: 0, told: {} };
    this.byId.set(hello.id, member);
    return member;
  }

  #hear(member: Member, report: Report): void {
    member.silentMs = 0;
    member.demand = report.demand;
    this.totals.update(member.hello.id, report.series);
    this.events.reported(member, report);
  }

  #drop(member: Member, lost: boolean): void {
    const { id } = member.hello;
    this.#hangUp(member);
    this.byId.delete(id);
    if (lost) this.totals.dropGauges(id);
    else this.totals.forget(id);
    this.events.left(member, lost);
  }

  #hangUp(member: Member | undefined): void {
    if (!member?.link) return;
    member.link.close();
    this.#links.delete(member.link);
    member.link = undefined;
  }
}
