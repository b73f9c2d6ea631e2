import assert from 'node:assert/strict';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { eventually } from '../../../test/support/eventually.js';
import { freePort } from '../../../test/support/ports.js';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';
import { type Server, startRedis } from '../../../test/support/servers.js';
import { bytes, LONG_MS, rejectsAsUnavailable, storeForTest, textOf } from './stores.js';

const PASSWORD = 'hunter2';

const open = (url: string, caFile?: string) =>
  storeForTest({ kind: 'redis', url, cluster: 'test', caFile });

function command(server: Server, ...words: string[]): Promise<string> {
  const env = { REDISCLI_AUTH: PASSWORD };
  return succeed('redis-cli', ['-p', String(server.port), ...words], { env });
}

function refusesToOpen(url: string, cause: RegExp, caFile?: string) {
  return assert.rejects(open(url, caFile), (error) => {
    assert.ok(error instanceof OperatorError, String(error));
    assert.match(error.message, cause);
    assert.doesNotMatch(error.message, /hunter/);
    return true;
  });
}

describe('opening the Redis store', () => {
  it('says where it looked when nothing is there', async () => {
    const port = await freePort();
    const cause = new RegExp(`Redis at 127.0.0.1:${port}.*ECONNREFUSED.*running`);
    await refusesToOpen(`redis://:${PASSWORD}@127.0.0.1:${port}`, cause);
    await refusesToOpen(`redis+sentinel://127.0.0.1:${port}/main`, /Sentinel.*no sentinel/);
  });

  it('needs the right password, and a database that exists', async () => {
    const { port } = await startRedis({ args: ['--requirepass', PASSWORD] });
    await refusesToOpen(`redis://127.0.0.1:${port}`, /NOAUTH.*password/);
    await refusesToOpen(`redis://:hunter3@127.0.0.1:${port}`, /WRONGPASS.*password/);
    await refusesToOpen(`redis://:${PASSWORD}@127.0.0.1:${port}/99`, /out of range/);
    const { store } = await open(`redis://:${PASSWORD}@127.0.0.1:${port}/1`);
    assert.equal(await store.write('k', bytes('v')), true);
  });

  it('works as a user with just the documented rights', async () => {
    const rights = '~troupe:* +get +set +del +scan +eval +evalsha +ping +info +select';
    const { port } = await startRedis({ config: `user app on >${PASSWORD} ${rights}` });
    const { store } = await open(`redis://app:${PASSWORD}@127.0.0.1:${port}/1`);
    const claim = { key: 'k', token: 'a' };
    await store.lock(claim, LONG_MS);
    assert.equal(await store.unlock(claim, { value: bytes('v') }), true);
    assert.deepEqual(await store.keys(''), ['k']);
  });

  it('goes on with a listing on another connection, but not on another server', async () => {
    const [first, second] = await Promise.all([startRedis(), startRedis()]);
    const { store } = await open(first.url);
    await Promise.all(Array.from({ length: 1500 }, (_, at) => store.write(`${at}`, bytes(''))));
    const { keys, cursor } = await store.page('');
    const rest = await (await open(first.url)).store.page('', cursor);
    assert.equal(new Set([...keys, ...rest.keys]).size, 1500);
    const { store: other } = await open(second.url);
    await rejectsAsUnavailable(other.page('', cursor), false, /restarted or failed over/);
  });

  it('trusts a TLS server only if its authority is known', async () => {
    const folder = new TemporaryFolder();
    const [key, cert] = [folder.path('key.pem'), folder.path('cert.pem')];
    const request = 'req -x509 -nodes -days 2 -newkey rsa:2048 -subj /CN=test';
    const names = ['-addext', 'subjectAltName=IP:127.0.0.1'];
    await succeed('openssl', [...request.split(' '), ...names, '-keyout', key, '-out', cert]);
    const port = await freePort();
    const config = `tls-port ${port}\ntls-cert-file ${cert}\ntls-key-file ${key}\ntls-auth-clients no`;
    await startRedis({ port, config, args: ['--port', '0'] });

    const url = `rediss://127.0.0.1:${port}`;
    await refusesToOpen(url, /self.signed certificate/);
    await refusesToOpen(url, /Cannot read the CA file/, folder.path('absent.pem'));
    await refusesToOpen(`redis://127.0.0.1:${port}`, /rediss:/);
    const { store } = await open(url, cert);
    await store.write('k', bytes('v'));
    assert.equal(textOf(await store.get('k')), 'v');
  });

  it('warns of a server that may evict its keys', async () => {
    const redis = await startRedis({ config: 'maxmemory 100mb\nmaxmemory-policy allkeys-lru' });
    assert.match((await open(redis.url)).logged.join(), /allkeys-lru.*noeviction/);
  });
});

describe('the Redis store through outages', () => {
  it('refuses work while Redis is down, queues none, and logs each change once', async () => {
    const redis = await startRedis({ args: ['--requirepass', PASSWORD] });
    const { store, logged } = await open(`redis://:${PASSWORD}@127.0.0.1:${redis.port}`);
    await store.write('k', bytes('before'));
    await redis.stop('SIGKILL');
    await eventually(() => rejectsAsUnavailable(store.get('k'), false, /ECONNREFUSED/));
    await rejectsAsUnavailable(store.write('k', bytes('meanwhile')), false);
    await redis.start();
    assert.equal(textOf(await eventually(() => store.get('k'))), 'before');
    assert.equal(await store.write('k', bytes('after')), true);
    assert.equal(logged.length, 2);
    assert.match(logged.join('\n'), /^Lost Redis at 127.*\nRedis at 127.* is back\.$/);
  });

  it('gives up on a frozen server, says the write may have happened, and sends it once', async () => {
    const redis = await startRedis();
    const { store } = await open(redis.url);
    redis.kill('SIGSTOP');
    await rejectsAsUnavailable(store.write('k', bytes('v')), true, /does not answer/);
    await rejectsAsUnavailable(store.get('k'), false);
    redis.kill('SIGCONT');
    await eventually(() => store.get('k'));
    assert.doesNotMatch(await command(redis, 'info', 'commandstats'), /cmdstat_set:calls=(?!1,)/);
  });

  it('does not blame Redis when this process is the one that was blocked', async () => {
    const { store, logged } = await open((await startRedis()).url);
    const reading = store.get('k');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2600);
    assert.equal(await reading, undefined);
    assert.deepEqual(logged, []);
  });

  it('reports a full server as a refusal, and goes on after its scripts are flushed', async () => {
    const redis = await startRedis();
    const { store } = await open(redis.url);
    await command(redis, 'config', 'set', 'maxmemory', '1');
    await rejectsAsUnavailable(store.write('k', bytes('v')), false, /OOM/);
    await command(redis, 'config', 'set', 'maxmemory', '0');
    await command(redis, 'script', 'flush');
    assert.equal(await store.write('k', bytes('v')), true);
  });

  it('sends the changes of one loop turn as one command', async () => {
    const redis = await startRedis();
    const { store } = await open(redis.url);
    const claims = Array.from({ length: 200 }, (_, index) => ({ key: `k${index}`, token: 'a' }));
    await Promise.all(claims.map((claim) => store.lock(claim, LONG_MS)));
    const stats = await command(redis, 'info', 'commandstats');
    assert.deepEqual(stats.match(/cmdstat_eval\w*:calls=\d+/g), ['cmdstat_eval:calls=1']);
  });

  it('leaves a master that was demoted, and reads nothing stale from it', async () => {
    const redis = await startRedis();
    const { store } = await open(redis.url);
    await command(redis, 'replicaof', '127.0.0.1', String(await freePort()));
    await rejectsAsUnavailable(store.write('k', bytes('v')), false, /READONLY/);
    await rejectsAsUnavailable(store.get('k'), false, /read-only replica/);
    await refusesToOpen(redis.url, /read-only replica/);
    await command(redis, 'replicaof', 'no', 'one');
    await eventually(() => store.write('k', bytes('v')));
  });
});

describe('the Redis store behind Sentinel', () => {
  async function replicatedStore() {
    const config = `requirepass ${PASSWORD}\nmasterauth ${PASSWORD}\nrepl-diskless-sync-delay 0`;
    const master = await startRedis({ config });
    const replica = await startRedis({ config: `${config}\nreplicaof 127.0.0.1 ${master.port}` });
    await eventually(async () => /state=online/.test(await command(master, 'info', 'replication')));
    const sentinel = await startRedis({
      args: ['--sentinel'],
      config: `requirepass ${PASSWORD}
        sentinel monitor main 127.0.0.1 ${master.port} 1
        sentinel auth-pass main ${PASSWORD}
        sentinel down-after-milliseconds main 1000
        sentinel failover-timeout main 3000`,
    });
    const hosts = `127.0.0.1:${await freePort()},127.0.0.1:${sentinel.port}`;
    const url = `redis+sentinel://:${PASSWORD}@${hosts}/main?sentinelPassword=${PASSWORD}`;
    const { store, logged } = await open(url);
    await store.write('k', bytes('before'));
    await eventually(async () => (await command(replica, 'dbsize')).trim() === '1');
    await eventually(async () =>
      /slave/.test(await command(sentinel, 'sentinel', 'replicas', 'main')),
    );

    async function movesToReplica(): Promise<void> {
      await eventually(() => /is back/.test(logged.join()));
      assert.equal(textOf(await eventually(() => store.get('k'))), 'before');
      await eventually(() => store.write('k', bytes('after')));
      assert.match(await command(replica, 'role'), /^master/);
      assert.equal(await command(replica, 'get', 'troupe:test:value:k'), 'after\n');
      assert.doesNotMatch(logged.join(), /hunter/);
    }
    return { master, sentinel, url, movesToReplica };
  }

  it('follows a failover when the master is killed', async () => {
    const { master, url, movesToReplica } = await replicatedStore();
    await refusesToOpen(url.replace('/main', '/other'), /do not know a master/);
    await refusesToOpen(url.replace(/\?.*/, ''), /NOAUTH.*sentinelPassword/);
    await master.stop('SIGKILL');
    await movesToReplica();
  });

  it('leaves a master that is still up when Sentinel replaces it', async () => {
    const { sentinel, movesToReplica } = await replicatedStore();
    await eventually(async () =>
      /^OK/.test(await command(sentinel, 'sentinel', 'failover', 'main')),
    );
    await movesToReplica();
  });
});
