// Each request names its release, so it is safe to repeat, and does what its question said even if
// someone has deployed since.
import type { CanaryStatus, RolloutAnswer } from '@troupe/protocol/control/status';
import type { Change } from '../changes/use-changes.js';
import { pathOf, post } from '../data/admin-api.js';

export function promotion(application: string, { release }: CanaryStatus): Change {
  return {
    question: {
      title: `Promote ${release}?`,
      consequence: `It replaces the serving release of ${application}, and takes every request.`,
      verb: 'Promote',
    },
    send: () => steer(application, 'promote', { release }, `Asked to promote ${release}.`),
  };
}

export function shareChange(application: string, canary: CanaryStatus, percent: number): Change {
  const { release, steps } = canary;
  const takeover = steps ? ' The controller stops judging it, and leaves the rest to you.' : '';
  return {
    question: {
      title: `Give the canary ${percent}%?`,
      consequence: `Release ${release} takes that share of the requests to ${application}.${takeover}`,
      verb: 'Set share',
    },
    send: () => steer(application, 'promote', { release, to: `${percent}` }, `Set to ${percent}%.`),
  };
}

export function rollback(application: string, to: string, canary?: CanaryStatus): Change {
  const ending = canary ? ` The canary ${canary.release} ends.` : '';
  return {
    question: {
      title: `Roll back to ${to}?`,
      consequence: `That release takes every request to ${application}.${ending}`,
      verb: 'Roll back',
    },
    send: () => steer(application, 'rollback', { to }, `Asked to roll back to ${to}.`),
  };
}

async function steer(
  application: string,
  verb: 'promote' | 'rollback',
  query: Record<string, string>,
  done: string,
): Promise<string> {
  const path = `${pathOf('applications', application, verb)}?${new URLSearchParams(query)}`;
  const { warnings = [] } = await post<RolloutAnswer>(path);
  return [done, ...warnings].join(' ');
}
