import type { JobDetails, JobStatus } from '@troupe/protocol/jobs/job';
import type { VNode } from 'preact';
import { formatMoment, plural } from '../format.js';

export type Action = 'Retry' | 'Cancel';

const ACTIONS: Record<JobStatus, Action | undefined> = {
  queued: 'Cancel',
  running: 'Cancel',
  succeeded: undefined,
  failed: 'Retry',
  cancelled: 'Retry',
};

interface JobRowProps {
  job: JobDetails;
  onAct(action: Action, job: JobDetails): void;
}

export function JobRow({ job, onAct }: JobRowProps): VNode {
  const { id, status, key, attempts, progress, error, dueAt, finishedAt } = job;
  const time = new Date(finishedAt ?? dueAt);
  const action = ACTIONS[status];
  return (
    <li>
      <div class="facts">
        <code>{id}</code>
        {key !== undefined && (
          <span class="clip" title={key}>
            key <bdi>{key}</bdi>
          </span>
        )}
        <time title={time.toLocaleString()}>
          {finishedAt ? 'finished' : 'due'} {formatMoment(time.getTime())}
        </time>
        <span class="muted">{plural(attempts, 'attempt')}</span>
      </div>
      {action && (
        <button
          type="button"
          aria-label={`${action} ${id}`}
          // A double click's second half would land on the job that has moved up into this row.
          onClick={({ detail }) => detail <= 1 && onAct(action, job)}
        >
          {action}
        </button>
      )}
      {progress !== undefined && status !== 'succeeded' && <Progress value={progress} />}
      {error && (
        <p class="message bad">
          <strong>{error.status}</strong> <bdi>{error.message}</bdi>
        </p>
      )}
    </li>
  );
}

/** Progress is any JSON. One with a `percent` also gets a bar. */
function Progress({ value }: { value: unknown }): VNode {
  const { percent } = Object(value);
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return (
    <p class="row muted">
      {Number.isFinite(percent) && <progress max={100} value={percent} aria-label="Progress" />}
      <code class="clip" title={text}>
        {text}
      </code>
    </p>
  );
}
