import type { Traffic } from '@troupe/protocol/control/status';
import { get } from './admin-api.js';
import { usePoll } from './use-poll.js';

export type TrafficByApplication = ReadonlyMap<string, Traffic>;

/** What each application's clients saw in the last minute. */
export function useTraffic(): TrafficByApplication {
  const { value } = usePoll('traffic', () => get<{ applications: Traffic[] }>('traffic'));
  return new Map(value?.applications.map((traffic) => [traffic.application, traffic]));
}
