import type { JobDetails } from '@troupe/protocol/jobs/job';
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Card } from '../card.js';
import { post, remove } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { JobCountsTable } from './job-counts.js';
import { type Action, JobRow } from './job-row.js';
import { type Choice, type JobsView, loadJobs } from './load-jobs.js';

export function JobsPanel({ application }: { application: string }): VNode {
  const [picked, setPicked] = useState<Choice>();
  const [changes, setChanges] = useState(0);
  const [outcome, setOutcome] = useState({ text: '', failed: false });
  // A new key loads at once. The last view stays meanwhile, so that nothing jumps or loses focus.
  const { value, error } = usePoll(JSON.stringify([picked, changes]), (last?: JobsView) =>
    loadJobs(application, picked, last?.listed),
  );
  const view = useRef<JobsView | undefined>(undefined);
  view.current = value ?? view.current;
  const { fields = [], listed } = view.current ?? {};

  async function act(action: Action, job: JobDetails): Promise<void> {
    setPicked(listed && { field: listed.field, column: listed.column });
    try {
      setOutcome({ text: await (action === 'Retry' ? retry(job) : cancel(job)), failed: false });
    } catch (error) {
      setOutcome({ text: (error as Error).message, failed: true });
    }
    setChanges((count) => count + 1);
  }

  const text = error?.message ?? outcome.text;
  const notice = (
    <p
      class={`outcome clip ${error || outcome.failed ? 'bad' : 'idle'}`}
      role="status"
      title={text}
    >
      {text}
    </p>
  );
  return (
    <Card title="Jobs" kind="jobs" aside={notice}>
      <JobCountsTable fields={fields} chosen={listed} onChoose={setPicked} />
      {listed && <JobList key={`${listed.field} ${listed.column}`} listed={listed} onAct={act} />}
    </Card>
  );
}

interface JobListProps {
  listed: NonNullable<JobsView['listed']>;
  onAct(action: Action, job: JobDetails): void;
}

function JobList({ listed: { field, column, jobs, total }, onAct }: JobListProps): VNode {
  const title = `${field}: ${column} jobs`;
  const more = total - jobs.length;
  return (
    <>
      <h3>{title}</h3>
      {total === 0 && <p class="empty">None just now.</p>}
      <ol class="scroll" aria-label={title}>
        {jobs.map((job) => (
          <JobRow key={job.id} job={job} onAct={onAct} />
        ))}
      </ol>
      {more > 0 && (
        <p class="more muted">
          and {more.toLocaleString('en')} more, which <code>troupe jobs list</code> lists
        </p>
      )}
    </>
  );
}

async function retry({ id, finishedAt = '' }: JobDetails): Promise<string> {
  await post(`jobs/${id}/retry?${new URLSearchParams({ finishedAt })}`);
  return `Queued the job ${id} again.`;
}

async function cancel({ id }: JobDetails): Promise<string> {
  const { status } = await remove<JobDetails>(`jobs/${id}`);
  if (status !== 'cancelled') throw new Error(`The job ${id} has already ${status}.`);
  return `Cancelled the job ${id}.`;
}
