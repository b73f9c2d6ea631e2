import type { CanaryStatus, ReleaseRole, ReleaseSummary } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { Card } from '../card.js';
import { useChanges } from '../changes/use-changes.js';
import { get, pathOf } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { formatMoment } from '../format.js';
import { rollback } from './release-changes.js';

const SHORT_COMMIT_LENGTH = 7;

const TONES: Record<ReleaseRole, string> = {
  serving: 'good',
  canary: 'busy',
  deploying: 'busy',
  failed: 'bad',
  earlier: 'idle',
};

interface ReleasesPanelProps {
  application: string;
  canary: CanaryStatus | undefined;
}

export function ReleasesPanel({ application, canary }: ReleasesPanelProps): VNode {
  const { value, error } = usePoll(application, () =>
    get<{ releases: ReleaseSummary[] }>(pathOf('applications', application, 'releases')),
  );
  const { make, feedback } = useChanges();
  return (
    <Card title="Releases" kind="releases">
      {!value && error && <p class="empty">{error.message}</p>}
      <ol>
        {value?.releases.map((release) => (
          <li key={release.id}>
            <ReleaseFacts {...release} />
            {release.role === 'earlier' && (
              <button
                type="button"
                aria-label={`Roll back to ${release.id}`}
                onClick={() => make(rollback(application, release.id, canary))}
              >
                Roll back
              </button>
            )}
          </li>
        ))}
      </ol>
      {feedback}
    </Card>
  );
}

function ReleaseFacts({ id, role, time, commit, dirty, message }: ReleaseSummary): VNode {
  return (
    <div class="facts">
      <code>{id}</code>
      <span class={`badge ${TONES[role]}`}>{role}</span>
      {time && (
        <time title={new Date(time).toLocaleString()}>{formatMoment(Date.parse(time))}</time>
      )}
      {commit && (
        <span class="muted" title={commit}>
          commit <code>{commit.slice(0, SHORT_COMMIT_LENGTH)}</code>
          {dirty && ', with changes'}
        </span>
      )}
      {message && <bdi>{message}</bdi>}
    </div>
  );
}
