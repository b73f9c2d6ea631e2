import assert from 'node:assert/strict';
import {
  type Cluster,
  emptyCluster,
  eventually,
  Metrics,
  TemporaryFolder,
  type TroupeProcess,
} from '../support/index.js';
import { Project } from './project.js';
import { Traffic } from './traffic.js';
import { OLD, otherThan, type Version } from './versions.js';

const MACHINES = ['a', 'b'] as const;
const REPLICAS = 2;
const COUNTERS = ['troupe_http_requests_total', 'troupe_deployment_requests_total'];
/** What replies show while each machine runs replicas of another version. */
const MIXED = ['answers', 'counts']
  .flatMap((verb) => [`old ${verb}`, `new ${verb}`])
  .concat('old calls new', 'new calls old');

type Role = 'controller' | 'agent' | 'proxy';
type ProcessName = `${Role}-${(typeof MACHINES)[number]}`;

/** Two machines under traffic, each with a controller, an agent and a proxy of either version. */
export class RollingCluster {
  readonly #traffic = new Traffic();
  readonly #project = new Project(REPLICAS);
  readonly #stateFolders = new TemporaryFolder();
  readonly #running = new Map<ProcessName, TroupeProcess>();

  private constructor(private readonly cluster: Cluster) {}

  /** Every process starts as the last release. */
  static async start(): Promise<RollingCluster> {
    const rolling = new RollingCluster(await emptyCluster({ transport: 'nats' }));
    const startOnBoth = (role: Role) =>
      Promise.all(MACHINES.map((machine) => rolling.#start(`${role}-${machine}`, OLD)));
    await startOnBoth('controller');
    await startOnBoth('agent');
    await rolling.cluster.command(['deploy', rolling.#project.edition('1')], OLD);
    await startOnBoth('proxy');
    rolling.#traffic.start();
    await rolling.#traffic.shows('old answers', 'old calls old', 'old counts');
    return rolling;
  }

  /** Restarts these processes as `version`, each once the cluster has settled from the last. */
  async replace(version: Version, ...names: ProcessName[]): Promise<void> {
    for (const name of names) {
      const process = this.#running.get(name)!;
      if (name.startsWith('proxy')) await this.#traffic.remove(process);
      assert.equal((await process.stop()).code, 0);
      await this.#start(name, version);
      await this.#settled();
    }
  }

  deployAcrossVersions(commandLine: Version): Promise<void> {
    return this.#changeTo('2', ['deploy', this.#project.edition('2')], commandLine);
  }

  rollBackAcrossVersions(commandLine: Version): Promise<void> {
    return this.#changeTo('1', ['rollback', 'shop'], commandLine);
  }

  async runsOnly(version: Version): Promise<void> {
    const { name } = version;
    this.#traffic.seen.clear();
    await this.#traffic.shows(`${name} answers`, `${name} calls ${name}`, `${name} counts`);
    const other = otherThan(version).name;
    assert.deepEqual(
      [...this.#traffic.seen].filter((fact) => fact.includes(other)),
      [],
    );
  }

  /** Only members of this version count their links. */
  async hasLinks(expected: { direct?: number; nats?: number }): Promise<void> {
    await eventually(async () => {
      const scrapes = await Promise.all(this.#controllers.map(scrape));
      assert.deepEqual(Object.assign({}, ...scrapes.map(({ links }) => links)), expected);
    });
    await this.#traffic.flows();
  }

  finish(): Promise<void> {
    return this.#traffic.finish();
  }

  get #controllers(): TroupeProcess[] {
    return MACHINES.map((machine) => this.#running.get(`controller-${machine}`)!);
  }

  async #start(name: ProcessName, { cli }: Version): Promise<void> {
    const [role, machine] = name.split('-') as [Role, string];
    const options = {
      ...this.#running.get(name)?.ports,
      cli,
      stateDir: this.#stateFolders.path(name),
      args: ['--node', machine],
    };
    const process = await (await this.cluster.launch(role, options)).ready();
    this.#running.set(name, process);
    if (role === 'proxy') await this.#traffic.add(process);
  }

  /** Both controllers are asked, so a standby has to pass the question to a leader of any version. */
  async #settled(): Promise<void> {
    for (const process of this.#controllers) {
      await eventually(async () => {
        const { applications, nodes, proxies } = await this.cluster.status(process.adminUrl);
        assert.deepEqual(nodes.map(({ name }) => name).sort(), MACHINES);
        assert.equal(proxies.length, MACHINES.length);
        assert.equal(applications[0]!.status, 'RUNNING');
        for (const { replicas, targetReplicas } of applications[0]!.deployments) {
          const states = replicas.map(({ state }) => state);
          assert.deepEqual(states, Array(targetReplicas).fill('RUNNING'));
        }
      });
    }
    await this.#traffic.flows();
  }

  /** Call it while the agents differ in version. */
  async #changeTo(edition: string, args: string[], commandLine: Version): Promise<void> {
    await this.cluster.command(args, commandLine);
    await this.#settled();
    this.#traffic.seen.clear();
    await this.#traffic.shows(`edition ${edition}`, ...MIXED);
    await this.#isObserved(`Edition ${edition} is heard`);
  }

  /** The leader gets metrics and logs from members of any version. */
  async #isObserved(text: string): Promise<void> {
    const scrapeBoth = async (name: string) => {
      const scrapes = this.#controllers.map(scrape);
      return Math.max(...(await Promise.all(scrapes)).map((metrics) => metrics.value(name) ?? 0));
    };
    for (const name of COUNTERS) {
      const before = await eventually(async () => (await scrapeBoth(name)) || false);
      await eventually(async () => (await scrapeBoth(name)) > before, { what: `${name} to rise` });
    }
    await this.cluster.call('/say', { text });
    await eventually(async () =>
      (await (await this.cluster.admin('/api/logs')).text()).includes(text),
    );
  }
}

async function scrape(controller: TroupeProcess): Promise<Metrics> {
  return new Metrics(await (await fetch(`${controller.adminUrl}/metrics`)).text());
}
