import assert from 'node:assert/strict';
import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import type { DeploymentOptions } from '@troupe/protocol/control/options';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import type { QueueCounts } from '@troupe/store/jobs/job-store';
import { countsByField, isFieldGone, jobDemand } from '../src/decide/job-decisions.js';
import { emptyRecord } from '../src/desired/changes.js';
import { release } from './simulated-cluster.js';

const field = { application: 'app', deployment: 'Model', method: 'work' };
const none = { queued: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 };
const counts = (some: Partial<QueueCounts>): QueueCounts[] => [
  { queue: 'app/Model/work', ...none, due: 0, hasExpired: false, ...some },
];

function withJob(method: string, options: DeploymentOptions = {}): Release {
  const made = release(method, { Model: options });
  const jobs = { [method]: withJobDefaults({}, 4) };
  return { ...made, deployments: made.deployments.map((spec) => ({ ...spec, jobs })) };
}

const records = (fields: Partial<ApplicationRecord>) => [{ ...emptyRecord('app'), ...fields }];

describe('deciding about jobs', () => {
  const [has, lacks] = [withJob('work'), withJob('other')];

  it('takes a field for gone only if neither the serving release nor the next has it', () => {
    const cases: [Partial<ApplicationRecord>, boolean][] = [
      [{ current: lacks }, true],
      [{ current: has, next: lacks }, false],
      [{ current: lacks, next: has }, false],
      [{ next: lacks }, false],
      [{ current: lacks, removal: 'deleted' }, false],
    ];
    for (const [record, isGone] of cases) assert.equal(isFieldGone(field, records(record)), isGone);
    assert.equal(isFieldGone(field, []), false);
    assert.equal(isFieldGone({ ...field, method: 'toString' }, records({ current: has })), true);
  });

  it('weighs maxConcurrent due or running jobs as one replica, and scheduled ones as nothing', () => {
    const autoscaling = { maxReplicas: 9, targetOngoingRequests: 10 };
    const scaled = records({ current: withJob('work', { autoscaling }) });
    assert.deepEqual(jobDemand(counts({ queued: 99, due: 5, running: 3 }), scaled), [
      { application: 'app', deployment: 'Model', average: 20, queued: 5 },
    ]);
    assert.deepEqual(jobDemand(counts({ queued: 99 }), scaled), []);
    assert.deepEqual(jobDemand(counts({ queued: 5, due: 5 }), records({ current: has })), []);
  });

  it('counts each field that serves or has jobs, with the scheduled apart', () => {
    assert.deepEqual(countsByField(counts({ queued: 7, due: 2 }), records({ current: lacks })), [
      { ...field, ...none, method: 'other', scheduled: 0 },
      { ...field, ...none, queued: 2, scheduled: 5 },
    ]);
  });
});
