import assert from 'node:assert/strict';
import {
  emptyCluster,
  eventually,
  startNats,
  startRedis,
  succeed,
  TemporaryFolder,
} from '../support/index.js';
import { countLogged } from './observe.js';
import { Probe } from './probe.js';

const SECRET = 'dummy-Secret/7';

describe('NATS with a password and TLS', function () {
  this.timeout(120_000);

  it('carries a cluster, refuses the wrong password or authority, and shows no secret', async () => {
    const folder = new TemporaryFolder();
    const [cert, key] = [folder.path('cert.pem'), folder.path('key.pem')];
    await succeed('openssl', [
      ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '1', '-subj', '/CN=localhost'],
      ...['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1', '-out', cert, '-keyout', key],
    ]);
    const nats = await startNats({
      args: ['--user', 'troupe', '--pass', SECRET, '--tls', '--tlscert', cert, '--tlskey', key],
    });
    const redis = await startRedis({ args: ['--requirepass', SECRET] });
    const natsUrl = (password: string) =>
      `tls://troupe:${encodeURIComponent(password)}@127.0.0.1:${nats.port}`;
    const cluster = await emptyCluster({
      env: {
        TROUPE_NATS: natsUrl(SECRET),
        TROUPE_NATS_CA: cert,
        TROUPE_REDIS: `redis://:${encodeURIComponent(SECRET)}@127.0.0.1:${redis.port}`,
        TROUPE_LOG_LEVEL: 'debug',
      },
    });
    await cluster.start();
    await new Probe().deploy(cluster);
    await cluster.call('/who');

    for (const [env, cause] of [
      [{ TROUPE_NATS: natsUrl(`${SECRET}!`) }, /authorization/i],
      [{ TROUPE_NATS_CA: undefined }, /certificate/],
    ] as const) {
      const { code, output } = await (await cluster.launch('agent', { env })).exited;
      assert.equal(code, 1);
      assert.match(output, cause);
    }

    await Promise.all([nats.stop(), redis.stop()]);
    await eventually(() => countLogged(cluster.processes, /Lost the connection to NATS/) > 0);
    await Promise.all([nats.start(), redis.start()]);
    await eventually(() => cluster.call('/who'));
    const shown = [
      ...cluster.processes.map(({ output }) => output),
      ...(await Promise.all(
        ['/api/status', '/api/events', '/api/logs', '/metrics'].map(async (path) =>
          (await cluster.admin(path)).text(),
        ),
      )),
    ];
    for (const text of shown) assert.doesNotMatch(text, /dummy-Secret/);
  });
});
