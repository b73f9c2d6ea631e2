import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Job } from '@troupe/protocol/jobs/job';
import {
  type Cluster,
  emptyCluster,
  eventually,
  expectError,
  Gate,
  isAlive,
  onBothTransports,
  ROOT,
  succeed,
} from '../support/index.js';
import { AN_HOUR, JobProbe } from './job-probe.js';

/** The commands that docs/storage.md asks for: of every ACL user, and more for jobs. */
function documentedCommands(): { always: string[]; forJobs: string[] } {
  const text = readFileSync(join(ROOT, 'docs', 'storage.md'), 'utf8');
  const listFrom = (first: string): string[] =>
    new RegExp(`\`(${first}\\s[^\`]+)\``).exec(text)![1]!.split(/\s+/);
  return { always: listFrom('get'), forJobs: listFrom('hget') };
}

onBothTransports('jobs through planned changes', function (transport) {
  this.timeout(120_000);
  const { always, forJobs } = documentedCommands();
  const redis = (...args: string[]) =>
    succeed('redis-cli', ['-p', `${cluster.redis.port}`, ...args]);
  const allow = (commands: string[], ...rules: string[]) =>
    redis('acl', 'setuser', 'troupe', ...rules, ...commands.map((command) => `+${command}`));
  const withKey = (key: string, more = {}) => ({ headers: { 'x-troupe-key': key, ...more } });
  let cluster: Cluster;
  let probe: JobProbe;

  before(async () => {
    cluster = await emptyCluster({ transport });
    probe = new JobProbe(cluster);
    if (transport === 'embedded') return void (await cluster.start());
    await allow(always, 'on', '>secret', '~troupe:*', 'resetchannels');
    await cluster.start({
      env: { TROUPE_REDIS: cluster.redis.url.replace('//', '//troupe:secret@') },
    });
  });
  after(() => cluster.close());

  if (transport === 'nats') {
    it('need no new command of Redis, for an application that has none', async () => {
      await probe.deploy({ shape: 'jobless' });
      assert.equal(await cluster.call('/add', undefined, withKey('a')), 1);
      assert.equal(await probe.stored(), 0);
      await cluster.command(['delete', 'app', '--purge']);
      assert.equal((await redis('acl', 'log')).trim(), '');
      await allow(forJobs, '&troupe:*');
    });
  }

  describe('of a release', () => {
    const deployments = { Front: { gracefulShutdownTimeoutMs: 300 } };

    it('finish their attempts, and start on the next release only once it serves', async () => {
      await probe.deploy({ shape: 'front' });
      const gate = new Gate();
      const long = await probe.submit('work', { gate: gate.path });
      const { pid } = await probe.seen('began', long);
      const queued = await probe.submit('work');
      // Its replica of Front is ready, and is kept from serving by an actor that has no room.
      const next = { shape: 'both', version: 'two' } as const;
      const stuck = cluster.follow([
        'deploy',
        probe.configure({ ...next, deployments: { Tally: { resources: { unicorn: 1 } } } }),
      ]);
      await eventually(async () => (await cluster.replicas('Front')).length === 2);
      assert.equal((await probe.result('once', await probe.submit('once'))).version, 'one');
      assert.equal((await probe.read(queued)).status, 'queued');
      await stuck.close();

      const path = probe.configure({ shape: 'front', version: 'three', deployments });
      const deploying = cluster.command(['deploy', path]);
      assert.equal((await probe.result('work', queued)).version, 'three');
      assert.ok(isAlive(pid));
      gate.open();
      assert.deepEqual(await probe.result('work', long), { attempt: 1, version: 'one' });
      await deploying;
      assert.ok(probe.events('began').every(({ version }) => version !== 'two'));
    });

    /** Cuts short two attempts that have no retries, of which the second may block the first. */
    const cutShort = async (blocks: boolean, stop: () => Promise<unknown>): Promise<void> => {
      const order = { gate: new Gate().path, onlyFirst: true };
      const jobs: Job[] = [];
      for (const each of [order, { ...order, blocks }]) {
        jobs.push(await eventually(() => probe.submit('once', each)));
        await probe.seen('began', jobs.at(-1));
      }
      await stop();
      for (const job of jobs) {
        const { attempts, error } = await probe.reaches(job, 'succeeded');
        assert.deepEqual([attempts, error], [2, undefined]);
      }
    };

    for (const blocks of [false, true]) {
      it(`use no retry when a restart cuts them short${blocks ? ', blocked' : ''}`, () =>
        cutShort(blocks, () => cluster.command(['restart', 'app'])));
    }

    it('use no retry when the whole of Troupe is stopped while they block', () =>
      cutShort(true, () => cluster.main.restart('SIGTERM')));

    it('fail when they come due, if their field is gone', async () => {
      const gate = new Gate();
      await probe.seen('began', await probe.submit('work', { gate: gate.path }));
      const [due, later] = [await probe.submit('work'), await probe.submit('work', {}, AN_HOUR)];
      await probe.deploy({ shape: 'front', without: 'work' });
      const { attempts, error } = await probe.reaches(due, 'failed');
      assert.deepEqual([attempts, error?.status], [0, 410]);
      assert.match(error!.message, /no job Front\.work/);
      assert.equal((await probe.read(later)).status, 'queued');
    });

    it('wait out a delete, and go with a purge, which aborts their attempts', async () => {
      const gate = new Gate();
      const order = { gate: gate.path };
      const running = [await probe.submit('once', order), await probe.submit('once', order)];
      for (const job of running) await probe.seen('began', job);
      const waiting = await probe.submit('once', { gate: new Gate().path });
      const deleting = cluster.command(['delete', 'app']);
      await eventually(async () => (await cluster.replicas('Front')).length === 0);
      gate.open();
      await deleting;
      for (const job of running) assert.equal((await probe.reaches(job, 'succeeded')).attempts, 1);
      assert.equal((await probe.read(waiting)).status, 'queued');

      await probe.deploy({ shape: 'front' });
      await probe.seen('began', waiting);
      await cluster.command(['delete', 'app', '--purge']);
      assert.deepEqual([probe.events('aborted', waiting).length, await probe.stored()], [1, 0]);
    });
  });

  describe('on an ingress', () => {
    it('that is a function', async () => {
      await probe.deploy({ shape: 'function' });
      const response = await cluster.post('/call', {});
      const job = (await response.json()) as Job;
      assert.equal(response.headers.get('location'), `/call/${job.id}`);
      assert.equal((await probe.result('call', job)).attempt, 1);
    });

    it('that is multiplexed, where only the submission needs the key', async () => {
      await probe.deploy({ shape: 'multiplex' });
      await expectError(cluster.post('/work', {}), 400);
      const job = await cluster.call('/work', {}, withKey('small'));
      assert.equal((await probe.result('work', job)).key, 'small');
    });
  });

  describe('of an actor at the ingress', () => {
    const autoscaling = { minReplicas: 0, maxReplicas: 1, windowMs: 500, downscaleDelayMs: 0 };
    const plan = (key: string, what: object) => cluster.call('/plan', what, withKey(key));
    const ids = (key: string) => cluster.call('/ids', undefined, withKey(key));
    const done = (id: string) => probe.reaches({ id } as Job, 'succeeded');

    before(() => probe.deploy({ shape: 'actor', deployments: { Mailer: { autoscaling } } }));

    it("are submitted and followed out of the actor's turn", async () => {
      const gate = new Gate();
      const first = await cluster.call('/add', { gate: gate.path }, withKey('a'));
      await probe.seen('began', first);
      const once = (key: string) => withKey(key, { 'idempotency-key': 'k' });
      const second = await cluster.call('/add', {}, once('a'));
      assert.equal((await cluster.call('/add', {}, once('a'))).id, second.id);
      assert.notEqual((await cluster.call('/add', {}, once('b'))).id, second.id);
      assert.equal((await cluster.fetch(`/add/${first.id}/result`)).status, 202);
      gate.open();
      assert.equal((await probe.result('add', second)).key, 'a');
      assert.deepEqual(await ids('a'), [first.id, second.id]);
    });

    it('commit with a call that did not await them, or fail it', async () => {
      assert.equal(await plan('c', { forgets: true, count: 3 }), 1);
      await eventually(async () => (await ids('c')).length === 3);
      const tooMany = { forgets: true, count: 10_001, options: AN_HOUR };
      await expectError(cluster.post('/plan', tooMany, withKey('c')), 413);
      assert.equal(await plan('c', { forgets: true, count: 0 }), 2);
    });

    it('are one job for one idempotency key, within a call and across calls', async () => {
      const options = { idempotencyKey: 'k' };
      const [id, twin] = await plan('d', { count: 2, options });
      assert.deepEqual([twin, ...(await plan('d', { options }))], [id, id]);
      await expectError(cluster.post('/plan', { order: {}, options }, withKey('d')), 422);
      await done(id);
      assert.deepEqual(await ids('d'), [id]);
    });

    it("commit another deployment's, which wake it from zero when due and no sooner", async () => {
      const thrown = cluster.post('/plan', { toMailer: true, thenThrow: true }, withKey('e'));
      await expectError(
        cluster.admin(`/api/jobs/${(await expectError(thrown, 400)).message}`),
        404,
      );
      await plan('e', { toMailer: true, options: AN_HOUR });
      await cluster.settled('Mailer', 0);
      const [id] = await plan('e', { toMailer: true, options: { delayMs: 1500 } });
      const { dueAt } = await probe.read({ id } as Job);
      await eventually(async () => (await cluster.deployment('Mailer')).replicas.length > 0);
      assert.ok(Date.now() >= Date.parse(dueAt));
      await done(id);
      await cluster.settled('Mailer', 0);
    });

    it('fire after the actor is evicted, and wake it from zero', async () => {
      const deployments = { Tally: { autoscaling }, Mailer: { autoscaling } };
      await probe.deploy({ shape: 'actor', deployments });
      const [id] = await plan('f', { options: AN_HOUR });
      await probe.seen('evicted', { id: 'f' });
      await cluster.settled('Tally', 0);
      // The only way to bring a job forward, and so to be sure that the replica went first.
      await cluster.admin(`/api/jobs/${id}`, { method: 'DELETE' });
      await cluster.admin(`/api/jobs/${id}/retry`, { method: 'POST' });
      await done(id);
      assert.deepEqual(await ids('f'), [id]);
    });
  });

  if (transport === 'nats') {
    describe('after all that', () => {
      it('have needed each command of Redis that the manual lists, and no other', async () => {
        assert.equal((await redis('acl', 'log')).trim(), '');
        const used = await redis('info', 'commandstats');
        const unused = forJobs.filter((command) => !used.includes(`cmdstat_${command}:`));
        assert.deepEqual(unused, []);
      });
    });
  }
});
