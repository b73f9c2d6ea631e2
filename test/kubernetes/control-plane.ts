import assert from 'node:assert/strict';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isListening, ROOT, succeed, TemporaryFolder, TestProcess } from '../support/index.js';

export const CHART = join(ROOT, 'deploy', 'helm');
export const NAMESPACE = 'serving';
export const CORE = `/api/v1/namespaces/${NAMESPACE}`;
// The network is the test's own, so every port is free.
const ETCD = 'http://127.0.0.1:2379';
const API_PORT = 6443;
const PROXY_PORT = 8001;
const START = { timeoutMs: 120_000 };

/** etcd, the API server and the controllers that act on the chart's objects. There is no scheduler. */
export class ControlPlane {
  readonly #token = randomUUID();
  readonly #folder = new TemporaryFolder();
  readonly #options = {
    cwd: this.#folder.root,
    env: { HOME: this.#folder.root, KUBECONFIG: this.#folder.path('kubeconfig') },
  };

  async start(): Promise<void> {
    this.#writeCredentials();
    this.#launch('etcd --data-dir=etcd --unsafe-no-fsync --log-level=error');
    const server = this.#launch(`kube-apiserver --etcd-servers=${ETCD} --cert-dir=.
      --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=${API_PORT}
      --endpoint-reconciler-type=none --service-cluster-ip-range=10.78.0.0/24 --token-auth-file=tokens
      --service-account-issuer=test --service-account-key-file=key --service-account-signing-key-file=key`);
    await server.until(() => existsSync(this.#folder.path('apiserver.key')), START);
    await server.until(() => isListening(API_PORT), START);
    this.#launch(`kubectl proxy --port=${PROXY_PORT}`);
    await server.until(async () => (await this.request('GET', '/readyz')).ok, START);
    this.#launch(`kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
      --controllers=deployment,replicaset,endpointslice,disruption,serviceaccount`);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await this.api('POST', '/api/v1/namespaces', { metadata: { name: NAMESPACE, labels } });
    await server.until(() => this.api('GET', `${CORE}/serviceaccounts/default`), START);
  }

  kubectl(...args: string[]): Promise<string> {
    return succeed('kubectl', args, this.#options);
  }

  /** Runs `helm` with the chart and these values after `args`. */
  helm(args: string[], values: object): Promise<string> {
    const file = this.save(JSON.stringify(values));
    return succeed('helm', [...args, CHART, '--values', file], this.#options);
  }

  /** Gives the path of a new file. */
  save(text: string): string {
    const name = `${randomUUID()}.yaml`;
    this.#folder.write({ [name]: text });
    return this.#folder.path(name);
  }

  request(method: string, path: string, body?: object): Promise<Response> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const init = { method, headers: { 'content-type': type }, body: JSON.stringify(body) };
    return fetch(`http://127.0.0.1:${PROXY_PORT}${path}`, init);
  }

  async api(method: string, path: string, body?: object): Promise<any> {
    const response = await this.request(method, path, body);
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path} gave ${response.status}: ${text}`);
    return JSON.parse(text);
  }

  /** The ready addresses of a Service. */
  async endpoints(service: string): Promise<string[]> {
    const slices = `/apis/discovery.k8s.io/v1/namespaces/${NAMESPACE}/endpointslices`;
    const selector = `labelSelector=kubernetes.io/service-name=${service}`;
    const { items } = await this.api('GET', `${slices}?${selector}`);
    return items.flatMap(({ endpoints, ports }) =>
      (endpoints ?? [])
        .filter(({ conditions }) => conditions.ready)
        .map(({ addresses }) => `http://${addresses[0]}:${ports[0].port}`),
    );
  }

  #launch(line: string): TestProcess {
    const [command, ...args] = line.split(/\s+/);
    return new TestProcess(command!, args, this.#options);
  }

  #writeCredentials(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const cluster = {
      server: `https://127.0.0.1:${API_PORT}`,
      'certificate-authority': 'apiserver.crt',
    };
    this.#folder.write({
      key: privateKey.export({ type: 'sec1', format: 'pem' }),
      tokens: `${this.#token},test,test,system:masters\n`,
      kubeconfig: JSON.stringify({
        clusters: [{ name: 'test', cluster }],
        users: [{ name: 'test', user: { token: this.#token } }],
        contexts: [
          { name: 'test', context: { cluster: 'test', user: 'test', namespace: NAMESPACE } },
        ],
        'current-context': 'test',
      }),
    });
  }
}
