import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { withJobDefaults } from '@troupe/protocol/jobs/settings';
import { removed, submitted } from '@troupe/store/jobs/job-moves';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { storeForTest } from '../../store/test/stores.js';
import type { JobKeeper } from '../src/jobs/job-keeper.js';
import { listJobs } from '../src/jobs/jobs-api.js';

const FIELD = { application: 'shop', deployment: 'Mail', method: 'send' };
const NOW = 1_800_000_000_001;

function dueAt(time: number) {
  const settings = withJobDefaults({}, 1);
  const rest = { isActor: false, input: new Uint8Array(), isValidated: true };
  return submitted(
    { field: FIELD, settings, submitter: { requestId: '' }, dueAt: time, ...rest },
    NOW,
  );
}

for (const kind of ['lmdb', 'redis'] as const) {
  describe(`listing jobs (${kind})`, () => {
    let redis: Server;
    before(async () => {
      if (kind === 'redis') redis = await startRedis();
    });
    after(() => redis?.close());

    it('gives each job that stays once, while others join and leave the front of the list', async () => {
      const cluster = randomUUID();
      const opened = await storeForTest(
        kind === 'redis'
          ? { kind, url: redis.url, cluster }
          : { kind, stateDir: new TemporaryFolder().root, cluster },
      );
      const store = await opened.store.jobs();
      const keeper = { open: async () => ({ store }) } as unknown as JobKeeper;
      // Several are due together, so that pages end among jobs with one time.
      const moves = Array.from({ length: 600 }, (_, at) => dueAt(NOW + Math.floor(at / 7)));
      await store.move(moves, NOW);
      const waiting = moves.map(({ entry }) => entry);
      const leaving = [0, 1, 30, 0, 100, 3, 0, 0, 90];

      const seen: string[] = [];
      const query = new URLSearchParams({ status: 'queued', limit: '40' });
      for (let pages = 0; ; pages++) {
        const { jobs, cursor } = await listJobs(keeper, FIELD, query);
        seen.push(...jobs.map(({ id }) => id));
        if (!cursor) break;
        query.set('cursor', cursor);
        const gone = waiting.splice(0, leaving[pages] ?? 0).map(removed);
        await store.move(pages === 3 ? [dueAt(NOW - 1), dueAt(NOW - 2)] : gone, NOW);
      }
      assert.equal(new Set(seen).size, seen.length);
      assert.deepEqual(
        seen.slice(-waiting.length),
        waiting.map(({ id }) => id),
      );

      query.set('cursor', 'elsewhere');
      await assert.rejects(listJobs(keeper, FIELD, query), { status: 400 });
    });
  });
}
