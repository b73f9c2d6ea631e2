import type { ClusterEvent } from '@troupe/protocol/control/status';
import type { Logger } from '@troupe/shared/log/logger';

const MAX_EVENTS = 200;

/** The recent things that the controller did or saw. Each goes to its log too. */
export class EventLog {
  readonly events: ClusterEvent[] = [];

  constructor(private readonly log: Logger) {}

  add(event: Omit<ClusterEvent, 'time'>): void {
    const { level, message, application, deployment } = event;
    if (this.events.push({ time: Date.now(), ...event }) > MAX_EVENTS) this.events.shift();
    // An agent has logged the whole cause of a crash, perhaps to this same terminal.
    const line = event.kind === 'crash' ? (message.split('\n')[0] as string) : message;
    this.log[level](line, { application, deployment });
  }
}
