// The steps build on each other. They run under a project name and ports of their own, so a
// cluster that you have up from the same folder is left alone.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { connect } from 'node:http2';
import { ClusterClient } from '../support/cluster-client.js';
import {
  defer,
  eventually,
  execute,
  freePort,
  succeed,
  temporaryProject,
  troupe,
} from '../support/index.js';

const SERVICES = ['agent', 'controller', 'nats', 'prometheus', 'proxy', 'redis'];
const PORTS = ['TROUPE_PORT', 'TROUPE_ADMIN_PORT', 'TROUPE_GRPC_PORT', 'PROMETHEUS_PORT'];
const env: Record<string, string> = { COMPOSE_PROJECT_NAME: `troupe-test-${process.pid}` };

class ComposeCluster extends ClusterClient {
  url = '';
  adminUrl = '';
  token = '';
}

const compose = (line: string, more = {}) =>
  succeed('docker', ['compose', ...line.split(' ')], { env: { ...env, ...more } });

async function containers() {
  // One array from older versions of Compose, and an object a line from newer ones.
  const listing = (await compose('ps --all --format json')).trim();
  return listing.split('\n').flatMap((line) => JSON.parse(line));
}

async function prometheus(path): Promise<any> {
  const response = await fetch(`http://127.0.0.1:${env.PROMETHEUS_PORT}/api/v1/${path}`);
  return ((await response.json()) as any).data;
}

/** Only samples scraped after `since`, in seconds: Prometheus keeps older ones through a restart. */
function prometheusCounts(replicas, since = 0) {
  const running = 'troupe_deployment_replicas{deployment="Scorer",state="RUNNING"}';
  const query = encodeURIComponent(`${running} and timestamp(${running}) > ${since}`);
  return eventually(
    async () => {
      const { result } = await prometheus(`query?query=${query}`);
      assert.deepEqual(
        result.map(({ value }) => Number(value[1])),
        [replicas],
      );
    },
    { timeoutMs: 60_000 },
  );
}

function projectThatSays(words) {
  const project = temporaryProject({
    'words.txt': words,
    'serve.ts': `import { readFileSync } from 'node:fs';
      import { api, deployment } from 'troupe-serve';
      import { z } from 'zod';
      class Sayer {
        say = api({ input: z.object({}) }, () => readFileSync(new URL('./words.txt', import.meta.url), 'utf8'));
      }
      export default deployment(Sayer).bind();`,
  });
  // The controller is not the user who made this folder.
  chmodSync(project.root, 0o755);
  return project;
}

/** Answers with a secret, and with a count of its starts that it keeps among the models. */
function projectWithSecret() {
  const project = temporaryProject({
    '.env': 'SERVICE_KEY=sk-from-the-env-file\n',
    'keyed.mjs': `import { appendFileSync, readFileSync } from 'node:fs';
      import { api, deployment } from 'troupe-serve';
      class Keyed {
        key = process.env.KEY.trim();
        setup() { appendFileSync('/models/starts', '.'); }
        tell = api(() => ({ key: this.key, starts: readFileSync('/models/starts').length }));
      }
      export default deployment(Keyed, { env: { KEY: { fromEnv: 'SERVICE_KEY' } } }).bind();`,
  });
  chmodSync(project.root, 0o755);
  return project;
}

/** Loads for longer than the other services' health checks would wait, and answers slowly too. */
function slowProject() {
  const project = temporaryProject({
    'slow.mjs': `import { setTimeout as sleep } from 'node:timers/promises';
      import { api, deployment } from 'troupe-serve';
      class Slow {
        setup() { return sleep(90_000); }
        wait = api((ms) => sleep(ms, 'done'));
      }
      export default deployment(Slow).bind();`,
  });
  chmodSync(project.root, 0o755);
  return project;
}

describe('docker compose', function () {
  this.timeout(600_000).bail(true);
  const cluster = new ComposeCluster();
  const rates = async () => {
    assert.ok((await cluster.call('/rate', { text: 'really great' })).score > 0.5);
    assert.ok((await cluster.call('/rate', { text: 'not great' })).score < 0);
  };

  before('bring it up', async () => {
    for (const name of PORTS) env[name] = String(await freePort());
    cluster.url = `http://127.0.0.1:${env.TROUPE_PORT}`;
    cluster.adminUrl = `http://127.0.0.1:${env.TROUPE_ADMIN_PORT}`;
    await compose('up --build --wait');
    cluster.token = (await compose('exec -T controller troupe token')).trim();
  });

  after('take it down', async function () {
    if (this.currentTest?.state !== 'passed') {
      console.log((await execute('docker', ['compose', 'logs', '--tail', '25'], { env })).output);
    }
    await compose('down --volumes --rmi local');
  });

  it('serves the example as soon as every service is healthy', async () => {
    await rates();
    const health = (await containers()).map(({ Service, Health }) => `${Service} ${Health}`);
    assert.deepEqual(
      health.sort(),
      SERVICES.map((service) => `${service} healthy`),
    );
  });

  it('publishes four ports, on loopback only, and runs Troupe without root', async () => {
    const published = (await containers())
      .flatMap(({ Publishers }) => Publishers ?? [])
      .filter(({ PublishedPort }) => PublishedPort)
      .map(({ URL, PublishedPort }) => `${URL}:${PublishedPort}`);
    assert.deepEqual(published.sort(), PORTS.map((name) => `127.0.0.1:${env[name]}`).sort());
    assert.equal((await compose('exec -T agent id -un')).trim(), 'node');
    assert.equal((await fetch(`${cluster.adminUrl}/api/status`)).status, 401);
  });

  it("passes BusyBox's health checks when Docker has set an HTTP proxy", async () => {
    const { services } = JSON.parse(await compose('config --format json'));
    for (const name of ['nats', 'prometheus']) {
      // Nothing listens on this port of the container's own loopback.
      const exec = `exec -T -e http_proxy=http://127.0.0.1:3128 ${name}`;
      const check = services[name].healthcheck.test.slice(1).join(' ');
      await compose(`${exec} ${check}`);
      await assert.rejects(compose(`${exec} ${check.replace('-Y off ', '')}`));
    }
  });

  it('answers gRPC', async () => {
    const session = connect(`http://127.0.0.1:${env.TROUPE_GRPC_PORT}`);
    defer(() => session.destroy());
    const call = session.request({
      ':method': 'POST',
      ':path': '/grpc.health.v1.Health/Check',
      'content-type': 'application/grpc',
      te: 'trailers',
    });
    const emptyMessage = Buffer.alloc(5);
    const [reply] = await once(call.end(emptyMessage), 'data');
    const serving = [0, 0, 0, 0, 2, 0x08, 1];
    assert.deepEqual([...reply], serving);
  });

  it('scales, and Prometheus sees it, with its alerts loaded', async () => {
    await prometheusCounts(2);
    await compose('exec -T controller troupe scale Scorer 3');
    await prometheusCounts(3);
    assert.ok((await prometheus('rules')).groups[0].rules.length > 0);
  });

  it('stops cleanly, and keeps the count and the token through `down` and `up`', async () => {
    await compose('stop');
    const ours = (await containers()).filter(({ Service }) =>
      /agent|controller|proxy/.test(Service),
    );
    assert.deepEqual(
      ours.map(({ ExitCode }) => ExitCode),
      [0, 0, 0],
    );
    await compose('down');
    const since = Date.now() / 1000;
    await compose('up --wait');
    await cluster.settled('Scorer', 3);
    await prometheusCounts(3, since);
    await rates();
  });

  it('spreads replicas over three agents, which share no disk with the controller', async () => {
    await compose('up --wait --scale agent=3');
    await eventually(async () => (await cluster.status()).nodes.length === 3);
    await compose('exec -T controller troupe scale Scorer 5');
    assert.equal(new Set((await cluster.replicas('Scorer')).map(({ node }) => node)).size, 3);
    assert.equal(await compose('exec -T agent ls -A /app'), '');
    await rates();
  });

  it('calls replicas in other containers directly, and so serves while NATS is paused', async () => {
    await eventually(async () => {
      const { direct = 0, ...others } = (await cluster.metrics()).links;
      assert.ok(direct > 5);
      assert.deepEqual(others, {});
    });
    await compose('pause nats');
    try {
      await eventually(async () => (await cluster.admin('/-/healthz')).status === 503);
      await rates();
    } finally {
      await compose('unpause nats');
    }
    await eventually(async () => (await cluster.admin('/-/healthz')).ok);
    await cluster.settled('Scorer', 5);
    // A pause marks a container unhealthy until its next check, and `up --wait` then gives up.
    await eventually(
      async () => (await containers()).every(({ Health }) => Health !== 'unhealthy'),
      { timeoutMs: 60_000 },
    );
  });

  it('takes `troupe deploy` from the host', async () => {
    const args = ['deploy', 'serve.ts', '--name', 'extra', '--route-prefix', '/extra'];
    const { code, output } = await troupe(args, {
      cwd: projectThatSays('from the host').root,
      env: { TROUPE_ADDRESS: cluster.adminUrl, TROUPE_TOKEN: cluster.token },
    });
    assert.equal(code, 0, output);
    assert.equal(await cluster.call('/extra/say', {}), 'from the host');
  });

  it("serves one's own file in place of the example", async () => {
    const own = { TROUPE_APP_DIR: projectThatSays('my own').root, TROUPE_APP_FILE: 'serve.ts' };
    await compose('up --wait --scale agent=3', own);
    assert.equal(await eventually(() => cluster.call('/say', {})), 'my own');
    assert.equal(await cluster.call('/extra/say', {}), 'from the host');
  });

  it('gives only agents the env file, and keeps models and packages through `down`', async () => {
    const project = projectWithSecret();
    const own = {
      TROUPE_APP_DIR: project.root,
      TROUPE_APP_FILE: 'keyed.mjs',
      TROUPE_ENV_FILE: project.path('.env'),
    };
    await compose('exec -T agent touch /home/node/.npm/kept');
    await compose('down');
    await compose('up --wait', own);
    const key = 'sk-from-the-env-file';
    assert.deepEqual(await eventually(() => cluster.call('/tell')), { key, starts: 1 });
    assert.match(await compose('exec -T agent ls /home/node/.npm'), /kept/);
    assert.doesNotMatch(await compose('exec -T controller env'), /SERVICE_KEY/);

    await compose('exec -T controller troupe restart Keyed');
    project.write({ '.env': 'SERVICE_KEY=sk-rotated\n' });
    await compose('up --wait', own);
    await eventually(async () => {
      assert.deepEqual(await cluster.call('/tell'), { key: 'sk-rotated', starts: 3 });
    });
  });

  it('waits for a model that takes 90 s to load', async () => {
    await compose('down --volumes');
    await compose('up --wait', { TROUPE_APP_DIR: slowProject().root, TROUPE_APP_FILE: 'slow.mjs' });
    cluster.token = (await compose('exec -T controller troupe token')).trim();
    assert.equal(await cluster.call('/wait', 0), 'done');
  });

  it('lets a 55 s call finish while its agent is stopped', async () => {
    const call = cluster.call('/wait', 55_000);
    await eventually(async () => (await cluster.replicas('Slow'))[0]!.ongoing === 1);
    const [result] = await Promise.all([call, compose('stop agent')]);
    assert.equal(result, 'done');
    assert.equal((await containers()).find(({ Service }) => Service === 'agent').ExitCode, 0);
  });
});
