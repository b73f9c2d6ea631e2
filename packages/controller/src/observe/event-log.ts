import type { ClusterEvent, Problem } from '@troupe/protocol/control/status';
import type { Logger } from '@troupe/shared/log/logger';

const MAX_EVENTS = 200;

/** The recent things that the controller did or saw. Each goes to its log too. */
export class EventLog {
  readonly events: ClusterEvent[] = [];
  /** The faults that have been announced and have not passed, by message. */
  #faults = new Map<string, Problem>();

  constructor(private readonly log: Logger) {}

  /** Tells of a step in an application's rollout. */
  announce(application: string, level: ClusterEvent['level'], message: string): void {
    this.add({ kind: 'rollout', level, application, message });
  }

  add(event: Omit<ClusterEvent, 'time'>): void {
    const { level, message, application, deployment } = event;
    if (this.events.push({ time: Date.now(), ...event }) > MAX_EVENTS) this.events.shift();
    // An agent has logged the whole cause of a crash, perhaps to this same terminal.
    const line = event.kind === 'crash' ? (message.split('\n')[0] as string) : message;
    this.log[level](line, { application, deployment });
  }

  /** Given all the faults that there are now, adds an event for each that is new or has passed. */
  noteFaults(faults: readonly Problem[]): void {
    const before = this.#faults;
    this.#faults = new Map(faults.map((fault) => [fault.message, fault]));
    for (const { source, message } of faults) {
      if (before.has(message)) continue;
      this.add({ kind: 'problem', level: 'error', message: `Problem on ${source}: ${message}` });
    }
    for (const { source, message } of before.values()) {
      if (this.#faults.has(message)) continue;
      this.add({ kind: 'problem', level: 'info', message: `Resolved on ${source}: ${message}` });
    }
  }
}
