import type { ClusterEvent } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { Card } from '../card.js';
import { get } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { formatMoment } from '../format.js';

const SHOWN_EVENTS = 100;

/** One application's events with those of the cluster itself or, without one, everything. */
export function EventsPanel({ application }: { application?: string }): VNode {
  const { value } = usePoll('events', () => get<{ events: ClusterEvent[] }>('events'));
  const events = value?.events
    .filter((event) => !application || (event.application ?? application) === application)
    .slice(-SHOWN_EVENTS)
    .reverse();
  return (
    <Card title="Events" kind="events">
      {events?.length === 0 && <p class="empty">Rollouts, scaling and crashes will show here.</p>}
      <ol class="scroll">
        {events?.map((event, at) => (
          <li key={at} class={event.level}>
            <time title={new Date(event.time).toLocaleString()}>{formatMoment(event.time)}</time>
            <p>
              <strong>{subjectOf(event, application)}</strong>
              {event.message}
            </p>
            <span class="kind">{event.kind}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

/** Names only what neither the page nor the message has named already. */
function subjectOf({ application, deployment, message }: ClusterEvent, shown?: string): string {
  const names = [!shown && application, deployment && !message.includes(deployment) && deployment];
  return names.filter(Boolean).join('/');
}
