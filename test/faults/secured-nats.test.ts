import assert from 'node:assert/strict';
import { makeCertificate, makeCredentials } from '../../packages/transport/test/nats-secrets.js';
import {
  type Cluster,
  emptyCluster,
  eventually,
  startNats,
  startRedis,
  TemporaryFolder,
} from '../support/index.js';
import { countLogged } from './observe.js';
import { Probe } from './probe.js';

const SECRET = 'dummy-Secret/7';

/** By default the server gives a handshake 2 s, which a starting process may need for itself. */
const tlsConfig = (cert: string, key: string, verify: boolean) => `
  tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: ${verify}, timeout: 30 }
`;

async function assertRefused(cluster: Cluster, env: NodeJS.ProcessEnv, cause: RegExp) {
  const { code, output } = await (await cluster.launch('agent', { env })).exited;
  assert.equal(code, 1);
  assert.match(output, cause);
}

describe('secured NATS', function () {
  this.timeout(120_000);

  it('carries a cluster with a credentials file and a client certificate, and not without', async () => {
    const { cert, key } = await makeCertificate();
    const { config, file } = makeCredentials();
    const nats = await startNats({ config: config + tlsConfig(cert, key, true) });
    const cluster = await emptyCluster({
      env: {
        TROUPE_NATS: `tls://127.0.0.1:${nats.port}`,
        TROUPE_NATS_CREDS: new TemporaryFolder({ 'user.creds': file }).path('user.creds'),
        TROUPE_NATS_CA: cert,
        TROUPE_NATS_CERT: cert,
        TROUPE_NATS_KEY: key,
        TROUPE_REDIS: (await startRedis()).url,
      },
    });
    await cluster.start();
    await new Probe().deploy(cluster);
    await cluster.call('/who');
    await assertRefused(cluster, { TROUPE_NATS_CREDS: undefined }, /authorization/i);
    const anonymous = { TROUPE_NATS_CERT: undefined, TROUPE_NATS_KEY: undefined };
    await assertRefused(cluster, anonymous, /Cannot connect to NATS/);
  });

  it('carries a cluster with a password and TLS, refuses wrong ones, and shows no secret', async () => {
    const { cert, key } = await makeCertificate();
    const nats = await startNats({
      config: tlsConfig(cert, key, false),
      args: ['--user', 'troupe', '--pass', SECRET],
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

    await assertRefused(cluster, { TROUPE_NATS: natsUrl(`${SECRET}!`) }, /authorization/i);
    await assertRefused(cluster, { TROUPE_NATS_CA: undefined }, /certificate/);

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
