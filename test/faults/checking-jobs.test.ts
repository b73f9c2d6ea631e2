import assert from 'node:assert/strict';
import { auditJobs, type JobEvidence } from './ledger/job-audit.js';
import type { Entry, Episode } from './ledger/traffic.js';
import type { Kind, Order } from './ledger/workload.js';

describe("the audit of a ledger's jobs", () => {
  const episodes: Episode[] = [
    { name: 'deploy', mayFail: 'nothing', beganAt: 0 },
    { name: 'crash', mayFail: 'anything', interrupts: 'any job', beganAt: 10 },
    { name: 'outage', mayFail: 'store calls', interrupts: 'reminders', beganAt: 20 },
    { name: 'scale', mayFail: 'nothing', beganAt: 30 },
  ];
  const job = { requestId: 'r', status: 'succeeded' } as const;
  const ranAt = (...times: number[]) => ({ runs: times.map((at) => ({ id: 'r', at })) });
  const found = (kind: Kind, change: Partial<JobEvidence>, result: Entry['result'] = 'ok') => {
    const evidence = { stored: [job], ...ranAt(1), effects: ['r'], ...change };
    const order = { kind, id: 'r' } as Order;
    return auditJobs([{ order, result }], episodes, evidence).violations.join();
  };

  it('passes a rerun after a fault, and either outcome of a submission with no answer', () => {
    assert.equal(found('enqueue', ranAt(9, 31)), '');
    assert.equal(found('remind', ranAt(21, 22)), '');
    assert.equal(found('remind', {}, 502), '');
    assert.equal(found('remind', { stored: [], runs: [], effects: [] }, 502), '');
  });

  it('finds each kind of violation', () => {
    assert.match(found('enqueue', { stored: [] }), /lost/);
    assert.match(found('enqueue', { stored: [] }, 502), /not stored/);
    assert.match(found('enqueue', { stored: [job, job] }), /stored twice/);
    assert.match(found('enqueue', {}, 503), /though refused/);
    assert.match(found('enqueue', { stored: [{ ...job, status: 'failed' }] }), /as failed/);
    assert.match(found('enqueue', ranAt()), /without running/);
    assert.match(found('enqueue', ranAt(21, 22)), /no failure/);
    assert.match(found('remind', ranAt(11, 31, 32)), /no failure/);
    assert.match(found('remind', { effects: ['r', 'r'] }), /2 times/);
  });
});
