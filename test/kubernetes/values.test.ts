import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { execute, ROOT, TemporaryFolder } from '../support/index.js';
import { readPage } from '../support/markdown.js';
import { CHART } from './control-plane.js';

const LEAST = { image: 'troupe', natsUrl: 'nats://n', redisUrl: 'redis://r', adminToken: 't' };
const NO_SECRETS = { natsUrl: '', redisUrl: '', adminToken: '' };

function template(values: object) {
  const folder = new TemporaryFolder({ 'values.yaml': JSON.stringify({ ...LEAST, ...values }) });
  const env = { KUBECONFIG: folder.path('none') };
  return execute('helm', ['template', 'shop', CHART, '-f', folder.path('values.yaml')], { env });
}

/** The objects, by kind and name. */
async function render(values: object): Promise<Record<string, any>> {
  const { code, stdout, stderr } = await template(values);
  assert.equal(code, 0, stderr);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  return Object.fromEntries(objects.map((each) => [`${each.kind} ${each.metadata.name}`, each]));
}

function podOf(objects: Record<string, any>, role: string) {
  const { metadata, spec } = objects[`Deployment shop-troupe-${role}`].spec.template;
  const [container] = spec.containers;
  const env = container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]);
  return { ...metadata, ...spec, ...container, env: Object.fromEntries(env) };
}

describe("the chart's values", () => {
  const refusals: [string, object, RegExp][] = [
    ['no image', { image: '' }, /Set image to/],
    ['no token', { adminToken: '' }, /Set adminToken, or name a Secret/],
    ['two sources of secrets', { existingSecret: 'mine' }, /or existingSecret, not both/],
    ['a wrong address', { redisUrl: ':hunter2@r' }, /^(?!.*hunter2).*redisUrl must start with/s],
    ['a misspelt key', { agents: { big: { gpu: 1 } } }, /agents\/big.*'gpu' not allowed/],
    ['half a device', { agents: { big: { gpus: 0.5 } } }, /agents\/big\/gpus.*want integer/],
    ['a device by offers', { agents: { big: { offers: { gpu: 1 } } } }, /set gpus rather than/],
    ['a name that no pod can have', { agents: { Big_One: {} } }, /Big_One/],
    ['no pool', { agents: { default: null } }, /at least one pool/],
    ['a moved port', { proxy: { env: { TROUPE_PORT: 80 } } }, /Take TROUPE_PORT out of the proxy/],
    ['a bad name for the cluster', { cluster: 'a.b' }, /Set cluster: "a.b"/],
  ];
  for (const [what, values, message] of refusals) {
    it(`refuse ${what}`, async () => {
      const { code, stderr } = await template(values);
      assert.equal(code, 1);
      assert.match(stderr, message);
    });
  }

  it('go from common through agentDefaults to a pool, and reach no other pool', async () => {
    const secret = (name: string) => ({ secretRef: { name } });
    const field = { fieldRef: { fieldPath: 'spec.nodeName' } };
    const objects = await render({
      common: { env: { A: 1_000_000, B: { secretKeyRef: { name: 'b', key: 'b' } } } },
      agentDefaults: { envFrom: [secret('all')] },
      agents: {
        big: { gpus: 2, offers: { memory: 64 }, env: { B: field }, envFrom: [secret('own')] },
        off: { replicas: 0 },
      },
    });
    const [big, off] = [podOf(objects, 'agent-big'), podOf(objects, 'agent-off')];
    assert.deepEqual([big.env.A, big.env.B], ['1000000', field]);
    assert.deepEqual(big.envFrom, [secret('all'), secret('own')]);
    assert.equal(big.env.TROUPE_RESOURCES, 'gpu=2,memory=64');
    assert.deepEqual(big.resources.limits, { 'nvidia.com/gpu': 2 });
    assert.deepEqual([off.resources.limits, off.tolerations], [undefined, undefined]);
    assert.deepEqual(off.envFrom, [secret('all')]);
    assert.equal(objects['Deployment shop-troupe-agent-off'].spec.replicas, 0);
  });

  it('lengthen the grace periods with the drains', async () => {
    const objects = await render({
      proxy: { drainTimeoutSeconds: 3600 },
      agentDefaults: { handoverSeconds: 3600, callDepth: 2 },
    });
    const [proxy, agent] = [podOf(objects, 'proxy'), podOf(objects, 'agent-default')];
    assert.equal(proxy.env.TROUPE_DRAIN_TIMEOUT_MS, '3600000');
    assert.equal(proxy.terminationGracePeriodSeconds, 3620);
    assert.equal(agent.env.TROUPE_HANDOVER_TIMEOUT_MS, '3600000');
    assert.equal(agent.terminationGracePeriodSeconds, 3650);
  });

  it('give a secret only to the roles that use it, and restart only those', async () => {
    const [before, after] = [await render({}), await render({ adminToken: 'another' })];
    const restarts = (role: string) =>
      podOf(before, role).annotations['checksum/secrets'] !==
      podOf(after, role).annotations['checksum/secrets'];
    assert.deepEqual(['controller', 'agent-default', 'proxy'].map(restarts), [true, false, false]);
    assert.equal(podOf(after, 'agent-default').env.TROUPE_TOKEN, undefined);
    assert.equal(podOf(after, 'proxy').env.TROUPE_REDIS, undefined);
  });

  it("point the ServiceMonitor at the controllers' Service, as the job troupe", async () => {
    const objects = await render({ serviceMonitor: { enabled: true, labels: { release: 'p' } } });
    const monitor = objects['ServiceMonitor shop-troupe-controller'];
    const { metadata, spec } = objects['Service shop-troupe-controller'];
    assert.deepEqual({ ...metadata.labels, ...monitor.spec.selector.matchLabels }, metadata.labels);
    assert.equal(metadata.labels[monitor.spec.jobLabel], 'troupe');
    assert.equal(monitor.spec.endpoints[0].port, spec.ports[0].name);
    assert.equal(monitor.metadata.labels.release, 'p');
  });

  it('are used rightly by each sample in the manual', async () => {
    const samples = readPage('docs/kubernetes.md').blocks.filter(
      (each) => each.language === 'yaml',
    );
    assert.ok(samples.length > 0);
    for (const { code } of samples) {
      await render({ ...NO_SECRETS, existingSecret: 'mine', ...parse(code) });
    }
  });

  it('belong to this version of Troupe', () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    assert.equal(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')).appVersion, version);
  });
});
