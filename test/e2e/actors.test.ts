import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toJavaScript } from '../support/compile.js';
import {
  defer,
  eventually,
  expectError,
  Gate,
  isAlive,
  onBothTransports,
  ROOT,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const SOURCE = readFileSync(join(ROOT, 'test/apps/accounts.ts'), 'utf8');

// The tests follow one another on one cluster, as an operator's day would.
onBothTransports('actors', function (transport) {
  this.timeout(180_000);
  const cluster = useCluster({ transport });
  const as = (key: string, headers = {}) => ({ headers: { 'x-troupe-key': key, ...headers } });
  const add = (key: string, input = {}) => cluster.call('/add', input, as(key));
  const read = (key: string) => cluster.call('/read', undefined, as(key));
  const commits = async (outcome: string) =>
    (await cluster.metrics()).value('troupe_actor_commits_total', { outcome });
  const serving = () => eventually(() => read('probe'));

  async function deploy(version: string, ...flags: string[]): Promise<void> {
    const project = temporaryProject({
      'app.mjs': toJavaScript(SOURCE.replace("'first'", `'${version}'`)),
    });
    await cluster.command(['deploy', 'app.mjs', ...flags], { cwd: project.root });
  }

  /** Starts a call that has changed the state and not committed, and finds its process. */
  async function hold(key: string, headers = {}) {
    const gate = new Gate();
    const response = cluster.post('/add', { entry: 'held', gate: gate.path }, as(key, headers));
    const line = await eventually(
      () => cluster.logs.find((log) => log.gate === gate.path) ?? false,
    );
    return { gate, response, pid: line.holder as number };
  }

  before(async () => {
    await deploy('first');
    await serving();
  });

  it("runs a key's calls one at a time, and undoes one that throws", async () => {
    const answers = await Promise.all(Array.from({ length: 30 }, () => add('serial')));
    assert.equal(new Set(answers.map(({ count }) => count)).size, 30);
    assert.equal(new Set(answers.map(({ replica }) => replica)).size, 1);
    await expectError(cluster.post('/add', { fails: true }, as('serial')), 409);
    assert.equal((await read('serial')).length, 30);
    await eventually(async () => (await commits('committed')) === 30);
    assert.doesNotMatch((await cluster.metrics()).text, /serial/);
  });

  it("keeps a caller's order", async () => {
    await cluster.call('/burst', { key: 'ordered', count: 50 }, as('sender'));
    assert.deepEqual(await read('ordered'), [...Array(50).keys()]);
  });

  it('serves other keys while one has more calls waiting than a replica has slots', async () => {
    const { gate, response } = await hold('busy');
    const backlog = Array.from({ length: 40 }, () => add('busy'));
    await eventually(async () => {
      const metrics = await cluster.metrics();
      return metrics.value('troupe_deployment_queued_requests') === backlog.length;
    });
    await Promise.all(Array.from({ length: 20 }, (_, at) => add(`other-${at}`)));
    gate.open();
    await Promise.all([response, ...backlog]);
    assert.equal((await read('busy')).length, 41);
  });

  it('names the error when a call re-enters its key, directly or through another', async () => {
    for (const chain of [['a'], ['b', 'a']]) {
      await expectError(cluster.post('/relay', chain, as('a')), 508, 'actor_reentry');
    }
    assert.equal((await cluster.call('/relay', ['b', 'c'], as('a'))).key, 'c');
  });

  it('takes any text as a key, and keeps each apart', async () => {
    const keys = ['*', '>', 'a b', 'a.b', 'a/b', 'a%2Fb', 'a/next', '../../x', '__proto__', '\0'];
    keys.push('x\r\nPUB y 0\r\n', '\u001b[2J', '{a}[b]?', 'é', 'e\u0301', 'É', '😀'.repeat(128));
    for (const key of keys) {
      assert.deepEqual(await cluster.call('/relay', [key], as('a')), { key, count: 1 });
    }
    await eventually(() => keys.every((key) => cluster.logs.some((log) => log.key === key)));
    assert.deepEqual(await read(Buffer.from('é').toString('latin1')), [0]);
  });

  it('refuses a key that is missing, too long or not Unicode', async () => {
    await expectError(cluster.post('/read'), 400);
    await expectError(cluster.post('/read', undefined, as('k'.repeat(513))), 400);
    await expectError(cluster.post('/relay', ['\ud800'], as('a')), 400);
  });

  it('fails no call and loses none through scaling, a rollout and a rollback', async () => {
    let done = false;
    const seen = { replica: new Set(), version: new Set() };
    // Two callers for each key, so that a call is nearly always waiting when its key moves. Each
    // call takes a while, or the callers would take both cores from the replicas that are starting.
    const callers = Array.from({ length: 12 }, async (_, at) => {
      const counts = [];
      while (!done) {
        const { count, replica, version } = await add(`moving-${at % 6}`, { ms: 50 });
        counts.push(count);
        seen.replica.add(replica);
        seen.version.add(version);
      }
      return counts;
    });
    const changes = (async () => {
      await cluster.command(['scale', 'Account', '3']);
      await cluster.command(['scale', 'Account', '1']);
      await deploy('second');
      await eventually(() => seen.version.has('second'));
      await cluster.command(['rollback']);
      await eventually(async () => (await add('probe')).version === 'first');
    })().finally(() => {
      done = true;
    });
    const [, ...counts] = await Promise.all([changes, ...callers]);
    assert.ok(seen.replica.size >= 3);
    for (let key = 0; key < 6; key++) {
      const acknowledged = [...counts[key], ...counts[key + 6]].sort((a, b) => a - b);
      const stored = await read(`moving-${key}`);
      assert.deepEqual(
        acknowledged,
        stored.map((_, at) => at + 1),
      );
    }
  });

  it("drops a killed owner's unfinished change, and does not wait out its lock", async () => {
    await add('killed', { entry: 'kept' });
    const { response, pid } = await hold('killed');
    process.kill(pid, 'SIGKILL');
    await expectError(response, 502, 'replica_lost');
    const impatient = as('killed', { 'x-request-timeout-ms': '30000' });
    assert.deepEqual(await cluster.call('/read', undefined, impatient), ['kept']);
  });

  it('lets a frozen owner commit nothing when it resumes', async () => {
    await cluster.command(['scale', 'Account', '1']);
    await add('frozen', { entry: 'before' });
    const { gate, response, pid } = await hold('frozen', { 'x-request-timeout-ms': '1500' });
    process.kill(pid, 'SIGSTOP');
    const thaw = () => isAlive(pid) && process.kill(pid, 'SIGCONT');
    defer(thaw);
    await expectError(response, 504);
    await deploy('third', '--no-wait');
    let attempt = 0;
    const brief = { 'x-request-timeout-ms': '500' };
    await eventually(() => cluster.call('/read', undefined, as(`new-${attempt++}`, brief)));
    // By a handle, because the proxy holds the key's calls behind the one that has not ended.
    assert.equal((await cluster.call('/relay', ['frozen'], as('messenger'))).count, 2);
    gate.open();
    assert.ok(thaw());
    await eventually(async () => (await commits('fenced')) === 1);
    assert.deepEqual(await read('frozen'), ['before', 0]);
  });

  if (transport === 'nats') {
    it('acknowledges nothing while Redis is down, and carries on after', async () => {
      await add('outage', { entry: 'before' });
      const { gate, response } = await hold('outage');
      await cluster.redis.stop('SIGKILL');
      try {
        for (const path of ['/add', '/read']) {
          await expectError(cluster.post(path, {}, as('serial')), 503, 'unavailable');
        }
        gate.open();
        await expectError(response, 503, 'unavailable');
      } finally {
        await cluster.redis.start();
      }
      assert.deepEqual(await eventually(() => read('outage')), ['before']);
    });
  }

  it('keeps state through a kill of the whole cluster, with a lock left standing', async () => {
    const { response, pid } = await hold('serial');
    const cutOff = assert.rejects(response);
    await cluster.main.stop('SIGKILL');
    await Promise.all([cutOff, eventually(() => !isAlive(pid))]);
    await cluster.redis?.stop('SIGKILL');
    await cluster.redis?.start();
    await cluster.main.restart();
    await serving();
    const impatient = as('serial', { 'x-request-timeout-ms': '30000' });
    assert.equal((await cluster.call('/read', undefined, impatient)).length, 30);
  });

  it('keeps every acknowledged call of a hot key through a kill of the whole cluster', async () => {
    const acknowledged = new Map<string, number>();
    let sent = 0;
    const keepAdding = async (): Promise<void> => {
      for (;;) {
        const entry = `entry ${sent++}`;
        acknowledged.set(entry, (await add('hot', { entry })).count);
      }
    };
    const callers = Promise.allSettled(Array.from({ length: 32 }, keepAdding));
    await eventually(() => acknowledged.size > 300);
    await cluster.main.stop('SIGKILL');
    await callers;
    await cluster.main.restart();
    await serving();
    const log: string[] = await read('hot');
    assert.ok(sent > acknowledged.size);
    assert.equal(new Set(log).size, log.length);
    for (const [entry, count] of acknowledged) assert.equal(log[count - 1], entry);
  });

  it('keeps state through delete, and drops it with --purge', async () => {
    for (const [flags, length] of [
      [[], 30],
      [['--purge'], 0],
    ] as const) {
      await cluster.command(['delete', 'default', ...flags]);
      await deploy('first');
      await serving();
      assert.equal((await read('serial')).length, length);
    }
  });
});
