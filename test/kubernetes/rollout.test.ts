// docs/kubernetes.md says what these tests prove, and what they do not.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { ClusterClient } from '../support/cluster-client.js';
import { Hopeless } from '../support/eventually.js';
import { eventually, startNats, startRedis, temporaryProject, troupe } from '../support/index.js';
import { Clients } from './clients.js';
import { CORE, ControlPlane } from './control-plane.js';
import { Kubelet } from './kubelet.js';
import { HOST_ADDRESS, openNetwork } from './network.js';

const PASSWORD = 'not-for-logs';
const PODS = 7;

const application = (version: number) => `
import { setTimeout as sleep } from 'node:timers/promises';
import { api, deployment } from 'troupe-serve';

class Model {
  async run(ms: number) {
    await sleep(ms);
    return { version: ${version}, gpu: process.env.CUDA_VISIBLE_DEVICES, key: process.env.KEY };
  }
}

class Front {
  constructor(readonly model: any) {}
  work = api((ms) => this.model.run(Number(ms)));
}

const model = deployment(Model, { resources: { gpu: 0.5 }, env: { KEY: { fromEnv: 'API_KEY' } } });
export default deployment(Front, { replicas: 2 }).bind(model.bind());
`;

class ChartCluster extends ClusterClient {
  url = '';
  adminUrl = '';
  token = 'the-admin-token';
}

describe('the chart on a control plane', function () {
  this.timeout(300_000);
  const plane = new ControlPlane();
  const kubelet = new Kubelet(plane);
  const cluster = new ChartCluster();
  const proxies = () => plane.endpoints('troupe-proxy');
  const clients = new Clients(proxies);
  let values: object;

  const pods = async (): Promise<any[]> => (await plane.api('GET', `${CORE}/pods`)).items;
  const isReady = ({ status }) =>
    status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

  /** Waits for `condition`, unless a pod fails first, and then points `cluster` at the Services. */
  async function until(condition: () => Promise<unknown>): Promise<void> {
    const unlessFaulty = () => {
      if (kubelet.faults.length > 0) throw new Hopeless(kubelet.faults.join('\n'));
      return condition();
    };
    await eventually(unlessFaulty, { what: String(condition), timeoutMs: 200_000 });
    cluster.url = (await proxies())[0]!;
    cluster.adminUrl = (await plane.endpoints('troupe-controller'))[0]!;
  }

  /** Waits until every pod is ready, and none is among `gone`. */
  function settled(gone: string[] = []): Promise<void> {
    return until(async () => {
      const all = await pods();
      assert.deepEqual(
        all.map(({ metadata }) => metadata.name).filter((name) => gone.includes(name)),
        [],
      );
      assert.deepEqual(all.map(isReady), Array(PODS).fill(true));
    });
  }

  async function deploy(version: number): Promise<void> {
    const { code, output } = await troupe(['deploy', 'app.ts'], {
      cwd: temporaryProject({ 'app.ts': application(version) }).root,
      env: { TROUPE_ADDRESS: cluster.adminUrl, TROUPE_TOKEN: cluster.token },
    });
    assert.equal(code, 0, output);
  }

  before(async () => {
    await openNetwork();
    const [nats, redis] = await Promise.all([
      startNats({ args: ['--addr', '0.0.0.0', '--user', 'troupe', '--pass', PASSWORD] }),
      startRedis({ args: ['--bind', '0.0.0.0', '--requirepass', PASSWORD] }),
      plane.start(),
    ]);
    await plane.kubectl('create', 'secret', 'generic', 'keys', '--from-literal=API_KEY=sk-first');
    values = {
      image: 'troupe',
      natsUrl: `nats://troupe:${PASSWORD}@${HOST_ADDRESS}:${nats.port}`,
      redisUrl: `redis://:${PASSWORD}@${HOST_ADDRESS}:${redis.port}`,
      adminToken: cluster.token,
      agents: { gpu: { replicas: 1, gpus: 1, envFrom: [{ secretRef: { name: 'keys' } }] } },
    };
    await kubelet.start();
  });

  after(async () => {
    await clients.stop();
    kubelet.close();
  });

  it('passes strict validation and the restricted pod policy, with each option', async () => {
    const volumes = [{ name: 'models', persistentVolumeClaim: { claimName: 'models' } }];
    const manifests = await plane.helm(['template', 'other'], {
      image: 'troupe',
      existingSecret: 'mine',
      common: { podLabels: { team: 'search' }, podSpec: { imagePullSecrets: [{ name: 'pull' }] } },
      proxy: { grpc: true, service: { type: 'LoadBalancer', annotations: { a: 'b' } } },
      agentDefaults: { volumes, volumeMounts: [{ name: 'models', mountPath: '/models' }] },
      agents: { gpu: { gpus: 2, maxDisrupted: '50%', podSpec: { nodeSelector: { gpu: 'a100' } } } },
    });
    const strictly = ['--dry-run=server', '--validate=strict', '--warnings-as-errors'];
    await plane.kubectl('apply', ...strictly, '-f', plane.save(manifests));
  });

  it('fails no request through a deploy, an upgrade of every pod, and an eviction', async () => {
    await install();
    await clients.start();
    await deploy(2);
    await eventually(() => clients.versions.has(2));
    await replaceEveryPod();
    await evictAgent();
    await clients.stop();

    assert.deepEqual([...clients.failures, ...kubelet.faults], []);
    assert.deepEqual([...clients.versions], [1, 2]);
    for (const { process } of kubelet.pods.values()) assert.ok(!process.output.includes(PASSWORD));
    console.log(`      ${clients.answered} requests, ${kubelet.pods.size} pods`);
  });

  async function install(): Promise<void> {
    await plane.helm(['install', 'troupe'], values);
    await until(async () => (await plane.endpoints('troupe-controller')).length === 2);
    await until(async () => (await cluster.status()).nodes.length === 3);
    await deploy(1);
    await settled();
    assert.deepEqual(await cluster.call('/work', 0), { version: 1, gpu: '0', key: 'sk-first' });
    assert.equal((await fetch(`${cluster.adminUrl}/api/status`)).status, 401);
    await allLinksAreDirect();
    const [model] = await cluster.replicas('Model');
    assert.match(model!.node!, /^troupe-agent-gpu-/);
    const temporary = readdirSync(kubelet.pods.get(model!.node!)!.folder.path('tmp/troupe'));
    assert.match(temporary.join(' '), /\btroupe\./, 'The start-up caches are off.');
  }

  async function replaceEveryPod(): Promise<void> {
    const old = [...kubelet.pods.keys()];
    await plane.helm(['upgrade', 'troupe'], { ...values, image: 'troupe:next' });
    await settled(old);
    await allLinksAreDirect();
  }

  async function evictAgent(): Promise<void> {
    const evict = async (name: string) => {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
      return (await plane.request('POST', `${CORE}/pods/${name}/eviction`, eviction)).status;
    };
    const agents = (await cluster.status()).nodes.map(({ name }) => name);
    const [first, second] = agents.filter((name) => name.includes('-default-'));
    await until(async () => (await evict(first!)) === 201);
    assert.equal(await evict(second!), 429, 'The disruption budget let both agents go.');
    await settled([first!]);
  }

  function allLinksAreDirect(): Promise<void> {
    return until(async () => {
      const controllers = await plane.endpoints('troupe-controller');
      const scrapes = await Promise.all(controllers.map((url) => cluster.metrics(url)));
      assert.deepEqual(
        scrapes.flatMap(({ links }) => Object.keys(links)),
        ['direct'],
      );
    });
  }
});
