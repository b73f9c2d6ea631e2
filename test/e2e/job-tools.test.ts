import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { JobDetails } from '@troupe/protocol/jobs/job';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import { submitted } from '@troupe/store/jobs/job-moves';
import { storeForTest } from '../../packages/store/test/stores.js';
import {
  CLI,
  emptyCluster,
  eventually,
  execute,
  fixture,
  onBothTransports,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const APP = fixture('watched-jobs.mjs');
const HOSTILE = 'a\x1b]0;title\x07\x9b2J\r\nforged row\u202e';
/** Anything that a terminal acts on, but for the ends of lines. */
const ACTIVE = /[^\P{Cc}\n]|\p{Bidi_Control}/u;

// The tests follow one another on one cluster: under `run` when embedded, and deployed on NATS.
onBothTransports('troupe jobs', (transport) => {
  const isDeployed = transport === 'nats';
  const cluster = useCluster({ transport, ...(!isDeployed && { app: APP }) });
  const jobs = (...args: string[]) => cluster.command(['jobs', ...args]);
  const list = async (...args: string[]): Promise<JobDetails[]> =>
    JSON.parse(await jobs('list', '--json', ...args));
  const reaches = (id: string, status: string): Promise<JobDetails> =>
    eventually(async () => {
      const job = (await (await cluster.admin(`/api/jobs/${id}`)).json()) as JobDetails;
      assert.equal(job.status, status);
      return job;
    });
  async function refused(args: string[], code: number, message: RegExp): Promise<void> {
    const exit = await cluster.cli(['jobs', ...args]);
    assert.deepEqual([exit.code, exit.stdout], [code, '']);
    assert.match(exit.stderr, message);
  }
  let failed: JobDetails;
  let running: JobDetails;
  let reminder: JobDetails;

  before(async () => {
    if (isDeployed) {
      const cwd = temporaryProject({ 'app.mjs': readFileSync(APP, 'utf8') }).root;
      await cluster.command(['deploy', 'app.mjs'], { cwd });
    }
    failed = await eventually(() => cluster.call('/render', { error: HOSTILE }));
    failed = await reaches(failed.id, 'failed');
    running = await cluster.call('/render', { progress: HOSTILE });
    reminder = await cluster.call('/remind', { key: HOSTILE, order: {}, delayMs: 3_600_000 });
    await eventually(async () => (await reaches(running.id, 'running')).progress);
  });

  it("lists and shows jobs, with users' text whole and inert", async () => {
    const [table, json, one] = await Promise.all([
      jobs('list'),
      jobs('list', '--json'),
      jobs('get', failed.id),
    ]);
    assert.doesNotMatch(table + json + one, ACTIVE);
    assert.deepEqual(
      table.split('\n').map((row) => row.split(/ +/, 3).join(' ')),
      [
        'ID FIELD STATUS',
        `${reminder.id} default/Cart.remind queued`,
        `${running.id} default/Films.render running`,
        `${failed.id} default/Films.render failed`,
        '',
      ],
    );
    const [first, second, third] = JSON.parse(json);
    assert.deepEqual([first.key, second.progress], [HOSTILE, HOSTILE]);
    assert.ok(third.error.message.includes(HOSTILE));
    assert.deepEqual(JSON.parse(one), third);
    assert.deepEqual(await list('Films', '--status', 'failed'), [third]);
    assert.deepEqual(await list('default/Cart', '--status', 'failed'), []);
  });

  it('counts them in the status', async () => {
    const none = { queued: 0, scheduled: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 };
    await eventually(async () => {
      const { deployments } = (await cluster.status()).applications[0]!;
      assert.deepEqual(Object.fromEntries(deployments.map(({ name, jobs }) => [name, jobs])), {
        Films: { ...none, running: 1, failed: 1 },
        Cart: { ...none, scheduled: 1 },
      });
    });
    assert.match(await cluster.command(['status']), /Films.*\n +Jobs: 1 running, 1 failed\n/);
  });

  it('cancels and retries, and retries once if the request comes twice', async () => {
    assert.equal(await jobs('cancel', running.id), `Cancelled the job ${running.id}\n`);
    await reaches(running.id, 'cancelled');
    assert.equal(JSON.parse(await jobs('retry', failed.id, '--json')).status, 'queued');
    await reaches(failed.id, 'succeeded');

    const { finishedAt } = await reaches(running.id, 'cancelled');
    const path = `/api/jobs/${running.id}/retry?finishedAt=${finishedAt}`;
    const retry = async () => (await cluster.admin(path, { method: 'POST' })).status;
    assert.equal(await retry(), 200);
    await reaches(running.id, 'running');
    await cluster.admin(`/api/jobs/${running.id}`, { method: 'DELETE' });
    assert.equal(await retry(), 200);
    assert.equal((await reaches(running.id, 'cancelled')).attempts, 2);
  });

  if (isDeployed) {
    it('finds the jobs of a deleted application, until it is purged', async () => {
      assert.match(await cluster.command(['delete', 'default']), /keeping any .* jobs/);
      assert.equal((await list('Cart'))[0]?.id, reminder.id);
      assert.match(await cluster.command(['delete', 'default', '--purge']), /with its .* jobs/);
      await eventually(async () => (await list()).length === 0);
    });
  } else {
    it('says why it cannot', async () => {
      await refused(['cancel', failed.id], 1, /has already succeeded/);
      await refused(['retry', reminder.id], 1, /Only a failed or cancelled job/);
      await refused(['get', 'a'.repeat(44)], 1, /no such job/);
      await refused(['get', '.'], 1, /not a job's id/);
      await refused(['list', 'Flims'], 1, /No deployment "Flims".*default\/Films/);
      await refused(['list', '--status', 'done'], 2, /queued, running, succeeded/);
    });
  }
});

describe('troupe jobs list, with more than fits in its heap', () => {
  it('prints every job, and ends quietly on a closed pipe', async () => {
    const cluster = await emptyCluster();
    const { stateDir } = cluster;
    const { store } = await storeForTest({ kind: 'lmdb', stateDir, cluster: 'default' });
    const now = Date.now();
    const submission = {
      field: { application: 'default', deployment: 'Films', method: 'render' },
      settings: withJobDefaults({}, 1),
      submitter: { requestId: 'x'.repeat(8000) },
      ...{ isActor: false, input: new Uint8Array(), isValidated: true, dueAt: now + 3_600_000 },
    };
    for (let batch = 0; batch < 6; batch++) {
      const moves = Array.from({ length: 1000 }, () => submitted(submission, now));
      assert.equal(await (await store.jobs()).move(moves, now), 'done');
    }
    await store.close();
    await cluster.run(APP);

    // The output is 50 MB, so a command that gathered it would run out of heap.
    const command = [process.execPath, '--max-old-space-size=40', CLI, 'jobs', 'list', '--json'];
    const piped = (reader: string) =>
      execute('sh', ['-c', `{ "$@"; echo "exit $?" >&2; } | ${reader}`, 'sh', ...command], {
        env: { TROUPE_ADDRESS: cluster.adminUrl },
      });
    const all = await piped('cut -c 1-60 | sort -u | grep -c id');
    assert.deepEqual([all.stdout, all.stderr], ['6000\n', 'exit 0\n']);
    const head = await piped('head -n 1');
    assert.deepEqual([head.stdout, head.stderr], ['[\n', 'exit 0\n']);
  });
});
