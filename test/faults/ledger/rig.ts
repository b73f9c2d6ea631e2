import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { ClusterStatus, ReplicaStatus } from '@troupe/protocol/control/status';
import { toJavaScript } from '../../support/compile.js';
import {
  CLI,
  type Cluster,
  emptyCluster,
  eventually,
  freePort,
  type Server,
  startNats,
  startRedis,
  TemporaryFolder,
  TestProcess,
  type TroupeProcess,
  temporaryProject,
} from '../../support/index.js';
import { leaderAmong } from '../observe.js';
import type { Network } from './network.js';
import { KEYS, LONG_DEADLINE_MS, SLOTS } from './workload.js';

const NODE_TIMEOUT_MS = 7000;
/** Several of the load balancer's health checks. */
const DRAIN_DELAY_MS = 1500;
const CLIENT_TIMEOUT_MS = 3000;
const STATUS_TIMEOUT_MS = 2000;
export const PATIENCE = { timeoutMs: 90_000 };
export const NODES = ['a', 'b'] as const;

export interface Execution {
  stage: string;
  id: string;
  pid: number;
}

/** One attempt, as its replica recorded it. `id` is that of the request that submitted the job. */
export interface JobRun {
  id: string;
  /** By `Date.now()`. */
  at: number;
}

/**
 * Three NATS servers, Redis, and two each of controllers, agents and proxies. One proxy has the
 * direct lane off, so that every fault meets calls on both lanes.
 */
export class Rig {
  readonly folder = new TemporaryFolder({ executions: '', attempts: '', sightings: '' });
  readonly project = temporaryProject({
    'app.mjs': toJavaScript(
      readFileSync(new URL('../apps/ledger-app.ts', import.meta.url), 'utf8'),
    ),
    'troupe.yaml': JSON.stringify({
      applications: [
        {
          name: 'ledger',
          module: './app.mjs',
          args: { deadlineMs: LONG_DEADLINE_MS, slots: SLOTS },
        },
      ],
    }),
  });
  cluster!: Cluster;
  nats!: { server: Server; monitorUrl: string }[];
  redis!: Server;
  controllers!: TroupeProcess[];
  proxies!: TroupeProcess[];
  readonly agents = new Map<string, TestProcess>();
  #releases = 0;

  /** With a `network`, node b is at the far end of its cable. */
  constructor(readonly network?: Network) {}

  async start(): Promise<void> {
    await this.#startServers();
    const env = (host: string): Record<string, string> => ({
      TROUPE_NATS: this.nats.map(({ server }) => `nats://${host}:${server.port}`).join(','),
      TROUPE_REDIS: `redis://${host}:${this.redis.port}`,
      TROUPE_NODE_TIMEOUT_MS: `${NODE_TIMEOUT_MS}`,
      TROUPE_DRAIN_DELAY_MS: `${DRAIN_DELAY_MS}`,
      TROUPE_SEND_TIMEOUT_MS: `${CLIENT_TIMEOUT_MS}`,
      TROUPE_RECEIVE_TIMEOUT_MS: `${CLIENT_TIMEOUT_MS}`,
      LEDGER_FOLDER: this.folder.root,
      LEDGER_KEYS: JSON.stringify(KEYS),
    });
    const cluster = await emptyCluster({ env: env('127.0.0.1') });
    this.cluster = cluster;
    for (const node of NODES) {
      const far = node === 'b' ? this.network : undefined;
      const agent = [CLI, 'agent', '--node', node, '--state-dir', this.folder.path(node)];
      const [command, ...args] = [...(far?.onFarSide ?? []), process.execPath, ...agent];
      // Replicas listen where their machine reaches NATS, and loopback ends at the cable.
      const options = { env: env(this.network?.nearAddress ?? '127.0.0.1') };
      this.agents.set(node, new TestProcess(command!, args, options));
    }
    [this.controllers, this.proxies] = await Promise.all([
      Promise.all([cluster.controller(), cluster.controller()]),
      Promise.all([cluster.proxy(), cluster.proxy({ args: ['--direct', 'off'] })]),
    ]);
    await eventually(async () => (await this.nodes()).length === NODES.length, PATIENCE);
    await this.deploy(this.leader);
    await this.whole();
  }

  get leader(): TroupeProcess {
    return leaderAmong(this.controllers);
  }

  get executions(): Execution[] {
    const text = readFileSync(this.folder.path('executions'), 'utf8');
    return [...text.matchAll(/^(\S+) (\S+) (\d+)\n/gm)].map(([, stage, id, pid]) => ({
      stage: stage!,
      id: id!,
      pid: Number(pid),
    }));
  }

  get jobRuns(): JobRun[] {
    const text = readFileSync(this.folder.path('attempts'), 'utf8');
    return [...text.matchAll(/^(\S+) (\d+)\n/gm)].map(([, id, at]) => ({
      id: id!,
      at: Number(at),
    }));
  }

  /** Cheap enough to poll. Parsing every execution would hold up the client, and age its requests. */
  whoRan(stage: string, id: string): number | false {
    const text = readFileSync(this.folder.path('executions'), 'utf8');
    const found = new RegExp(`^${stage} ${id} (\\d+)\\n`, 'm').exec(text);
    return found ? Number(found[1]) : false;
  }

  command(controller: TroupeProcess, ...args: string[]): Promise<string> {
    return this.cluster.command([...args, '--address', controller.adminUrl]);
  }

  /** A new file makes a new build, which replaces every replica. */
  async deploy(controller: TroupeProcess, ...flags: string[]): Promise<void> {
    this.project.write({ 'version.txt': `${++this.#releases}` });
    await this.command(controller, 'deploy', this.project.path('troupe.yaml'), ...flags);
  }

  async status(controller = this.leader): Promise<ClusterStatus> {
    const signal = AbortSignal.timeout(STATUS_TIMEOUT_MS);
    const response = await this.cluster.admin('/api/status', { signal }, controller.adminUrl);
    assert.equal(response.status, 200, await response.clone().text());
    return (await response.json()) as ClusterStatus;
  }

  async nodes(): Promise<string[]> {
    return (await this.status()).nodes.map(({ name }) => name);
  }

  async replicas(deployment?: string): Promise<ReplicaStatus[]> {
    const { deployments } = (await eventually(() => this.status())).applications[0]!;
    return deployments
      .filter(({ name }) => name === (deployment ?? name))
      .flatMap(({ replicas }) => replicas);
  }

  /** Waits until both controllers see every process, with counts at target and links on their lanes. */
  async whole(): Promise<void> {
    const isWhole = async (): Promise<void> => {
      for (const controller of this.controllers) {
        const { applications, nodes, proxies } = await this.status(controller);
        assert.deepEqual(nodes.map(({ name }) => name).sort(), NODES);
        assert.equal(proxies.length, this.proxies.length);
        assert.equal(applications[0]?.status, 'RUNNING');
        for (const { status, ...rest } of applications[0].deployments) {
          assert.equal(status, 'HEALTHY', JSON.stringify(rest));
        }
      }
      for (const { url } of this.proxies) assert.ok((await fetch(`${url}/-/healthz`)).ok);
      const { direct, nats } = (await this.cluster.metrics(this.leader.adminUrl)).links;
      assert.ok(direct, 'No link is direct');
      assert.equal(nats, (await this.replicas('Front')).length, 'Only the one proxy uses NATS');
    };
    await eventually(isWhole, { ...PATIENCE, what: 'the cluster to be whole' });
  }

  async #startServers(): Promise<void> {
    // Inside its own namespace, every address is the run's own.
    const address = this.network ? '0.0.0.0' : '127.0.0.1';
    const routes = (await Promise.all([freePort(), freePort(), freePort()])).map(
      (port) => `nats://127.0.0.1:${port}`,
    );
    this.nats = await Promise.all(
      routes.map(async (route) => {
        const monitorPort = await freePort();
        const server = await startNats({
          args: [
            ...['--addr', address, '--http_port', `${monitorPort}`, '--no_advertise'],
            ...['--cluster_name', 'faults', '--cluster', route, '--routes', routes.join(',')],
          ],
        });
        return { server, monitorUrl: `http://127.0.0.1:${monitorPort}` };
      }),
    );
    this.redis = await startRedis({
      args: ['--bind', address, '--protected-mode', 'no', '--appendfsync', 'always'],
    });
    await this.natsMeshed();
  }

  async natsCounts(): Promise<{ connections: number; remotes: number }[]> {
    const read = async ({ monitorUrl }: { monitorUrl: string }) =>
      (await (await fetch(`${monitorUrl}/varz`)).json()) as {
        connections: number;
        remotes: number;
      };
    return Promise.all(this.nats.map(read));
  }

  async natsMeshed(): Promise<void> {
    await eventually(async () => (await this.natsCounts()).every(({ remotes }) => remotes === 2));
  }
}
