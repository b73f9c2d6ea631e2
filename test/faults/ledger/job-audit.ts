import assert from 'node:assert/strict';
import { JOB_STATUSES, type JobDetails } from '@troupe/protocol/jobs/job';
import { eventually } from '../../support/index.js';
import { type JobRun, PATIENCE, type Rig } from './rig.js';
import type { Entry, Episode } from './traffic.js';
import { isSubmission, KEYS, remindersOf } from './workload.js';

const FIELDS = ['Worker/task', 'Worker/longTask', 'Journal/note'];

export interface JobEvidence {
  stored: Pick<JobDetails, 'requestId' | 'status'>[];
  runs: JobRun[];
  /** The ids that reminders have left in their actors' state. */
  effects: string[];
}

/** Waits until no job is left to run, and then reads what they all came to. */
export async function gatherJobs(rig: Rig): Promise<JobEvidence> {
  const list = async (statuses: readonly string[]): Promise<JobDetails[]> => {
    const lists = FIELDS.flatMap((field) => statuses.map((status) => listJobs(rig, field, status)));
    return (await Promise.all(lists)).flat();
  };
  const isUnfinished = ({ status }: JobDetails) => status === 'queued' || status === 'running';
  const allEnded = async (): Promise<JobDetails[]> => {
    assert.deepEqual(await list(['queued', 'running']), []);
    const all = await list(JOB_STATUSES);
    assert.deepEqual(all.filter(isUnfinished), []);
    return all;
  };
  const stored = await eventually(allEnded, { ...PATIENCE, what: 'every job to end' });
  const read = (key: string): Promise<string[]> =>
    rig.cluster.call('/read', { id: 'effects', key: remindersOf(key) });
  return { stored, runs: rig.jobRuns, effects: (await Promise.all(KEYS.map(read))).flat() };
}

async function listJobs(rig: Rig, field: string, status: string): Promise<JobDetails[]> {
  const jobs: JobDetails[] = [];
  for (let from: string | undefined = ''; from !== undefined; ) {
    const response = await rig.cluster.admin(`/api/jobs/ledger/${field}?status=${status}${from}`);
    const page = (await response.json()) as { jobs: JobDetails[]; cursor?: string };
    jobs.push(...page.jobs);
    from = page.cursor && `&cursor=${page.cursor}`;
  }
  return jobs;
}

/** Holds what submitters were told against the store, the replicas' records and actors' state. */
export function auditJobs(
  entries: readonly Pick<Entry, 'order' | 'result'>[],
  episodes: readonly Episode[],
  evidence: JobEvidence,
): { violations: string[]; reruns: number } {
  const stored = groupBy(evidence.stored, ({ requestId }) => requestId);
  const runs = groupBy(evidence.runs, ({ id }) => id);
  const effects = groupBy(evidence.effects, (id) => id);
  const check = ({ order: { id, kind }, result }: (typeof entries)[number]): string | undefined => {
    const [job, twin] = stored.get(id) ?? [];
    const own = runs.get(id) ?? [];
    if (!job && result === 'ok') return 'was accepted, and lost';
    if (!job) return own.length > 0 ? 'ran, though it is not stored' : undefined;
    if (twin) return 'was stored twice';
    if (result === 503) return 'was stored, though refused';
    if (job.status !== 'succeeded') return `ended as ${job.status}`;
    if (own.length === 0) return 'succeeded without running';
    const applied = effects.get(id)?.length ?? 0;
    if (kind === 'remind' && applied !== 1) return `took effect ${applied} times`;
    const isExcused = (run: JobRun, at: number): boolean =>
      between(episodes, own[at]!.at, run.at).some(
        ({ interrupts }) => interrupts === 'any job' || (interrupts && kind === 'remind'),
      );
    return own.slice(1).every(isExcused) ? undefined : 'ran again, with no failure between';
  };
  const violations = entries
    .filter(({ order }) => isSubmission(order))
    .flatMap((entry) => {
      const problem = check(entry);
      return problem ? [`The job of ${entry.order.kind} ${entry.order.id} ${problem}`] : [];
    });
  return { violations, reruns: [...runs.values()].filter(({ length }) => length > 1).length };
}

/** Those that were under way at some time from `from` to `until`. */
function between(episodes: readonly Episode[], from: number, until: number): Episode[] {
  return episodes.filter(
    ({ beganAt = 0 }, at) => beganAt <= until && (episodes[at + 1]?.beganAt ?? from) >= from,
  );
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}
