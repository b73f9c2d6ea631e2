import { FEATURES, type Feature } from '@troupe/protocol/control/features';
import type {
  ControllerMessage,
  Hello,
  Instruction,
  MemberMessage,
  Report,
} from '@troupe/protocol/control/messages';
import type { Demand } from '@troupe/protocol/control/routes';
import { Totals } from '@troupe/shared/metrics/totals';
import type { Link, LinkHandlers } from '@troupe/transport/transport';
import type { Provider } from '../decide/needs.js';

/** A member whose link has closed has this long to dial again, as it does when NATS fails over. */
const REDIAL_GRACE_MS = 4000;
/** A lost member may return with its counters running on, so its last totals are kept this long. */
const REMEMBER_LOST_MS = 24 * 3600 * 1000;

/** An agent or a proxy. */
export interface MemberState extends Provider {
  hello: Hello;
  link: Link<ControllerMessage> | undefined;
  demand: Demand[];
  faults: string[];
  /** Counted in ticks, so that a stall of the controller's own is not held against its members. */
  silentMs: number;
  /** The last of each kind of instruction on this link. */
  told: {
    [Type in Instruction['type']]?: { instruction: Instruction; content: readonly unknown[] };
  };
}

export interface MemberEvents {
  /** False turns the member away. */
  joined(hello: Hello, returned: boolean, lacks: Feature[]): boolean;
  reported(member: MemberState, report: Report): void;
  left(member: MemberState, lost: boolean): void;
}

/** The links to agents and proxies, their liveness, and the sum of their metrics. */
export class Members {
  readonly #byId = new Map<string, MemberState>();
  readonly totals = new Totals();
  readonly #lostAt = new Map<string, number>();
  readonly #links = new Set<Link<ControllerMessage>>();

  constructor(
    private readonly events: MemberEvents,
    private readonly timeoutMs: number,
  ) {}

  get all(): MemberState[] {
    return [...this.#byId.values()];
  }

  accept(link: Link<ControllerMessage>): LinkHandlers<MemberMessage> {
    let hello: Hello | undefined;
    let member: MemberState | undefined;
    this.#links.add(link);
    return {
      expecting: () => (member?.silentMs ?? 0) > REDIAL_GRACE_MS / 2,
      message: (message) => {
        if (message.type === 'agent' || message.type === 'proxy') hello = message;
        else if (message.type === 'goodbye') {
          if (member) this.#drop(member, false);
        } else if (message.type === 'report') {
          // A member joins with its first report. On its hello alone, an agent's replicas would
          // seem for a moment not to be running.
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
        // A member that was stuck on a frozen NATS server has used most of its grace period by the
        // time it notices. Leave it at least half, so that it can reach another server.
        member.silentMs = Math.min(member.silentMs, REDIAL_GRACE_MS / 2);
      },
    };
  }

  /** Call it each `elapsedMs`, with whether the transport was up meanwhile. */
  checkLiveness(elapsedMs: number, reachable: boolean, now: number): void {
    for (const member of this.#byId.values()) {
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

  #join(hello: Hello, link: Link<ControllerMessage>): MemberState | undefined {
    this.#hangUp(this.#byId.get(hello.id));
    const lacks = (Object.keys(FEATURES) as Feature[]).filter((name) => !link.peerCan(name));
    if (!this.events.joined(hello, this.#lostAt.delete(hello.id), lacks)) return undefined;
    const member: MemberState = {
      hello,
      role: hello.type,
      name: hello.type === 'agent' ? `node ${hello.node}` : hello.id,
      can: (capability) => link.peerCan(capability),
      link,
      demand: [],
      faults: [],
      silentMs: 0,
      told: {},
    };
    this.#byId.set(hello.id, member);
    return member;
  }

  #hear(member: MemberState, report: Report): void {
    member.silentMs = 0;
    member.demand = report.demand;
    member.faults = report.faults ?? [];
    this.totals.update(member.hello.id, report.series);
    this.events.reported(member, report);
  }

  #drop(member: MemberState, lost: boolean): void {
    const { id } = member.hello;
    this.#hangUp(member);
    this.#byId.delete(id);
    if (lost) this.totals.dropGauges(id);
    else this.totals.forget(id);
    this.events.left(member, lost);
  }

  #hangUp(member: MemberState | undefined): void {
    if (!member?.link) return;
    member.link.close();
    this.#links.delete(member.link);
    member.link = undefined;
  }
}
