// The harness for whole-system tests. CONTRIBUTING.md shows it in use.
import { Cluster, type ClusterOptions, type LaunchOptions, type Transport } from './cluster.js';

export { closeAll, defer } from './cleanup.js';
export { Cluster, type Transport } from './cluster.js';
export { expectError } from './cluster-client.js';
export { eventually } from './eventually.js';
export { Firewall } from './firewall.js';
export { Gate } from './gate.js';
export { Metrics } from './metrics.js';
export { freePort, isFree, isListening } from './ports.js';
export { execute, succeed, TestProcess } from './process.js';
export { isAlive, residentBytes } from './process-table.js';
export { fixture, ROOT, TemporaryFolder, temporaryProject } from './project.js';
export { PYTHON, UV, wheel, withOnlyUv } from './python.js';
export { exchange, rawRequest } from './raw-http.js';
export { Server, startNats, startRedis } from './servers.js';
export { CLI, TroupeProcess, troupe } from './troupe.js';

export interface StartOptions extends ClusterOptions, Omit<LaunchOptions, 'env'> {
  /** The module or config file for `troupe run`. Without one, it is `troupe start`. */
  app?: string;
}

type Suite = (this: Mocha.Suite, transport: Transport) => void;

/** Declares the same suite for one machine and for a cluster. */
export function onBothTransports(title: string, suite: Suite): void {
  declareOn(['embedded', 'nats'], title, suite);
}

/** Adds a cluster with `--direct off`, for a suite whose subject is how a call's bytes travel. */
export function onEveryLane(title: string, suite: Suite): void {
  declareOn(['embedded', 'nats', 'nats-only'], title, suite);
}

function declareOn(transports: readonly Transport[], title: string, suite: Suite): void {
  for (const transport of transports) {
    describe(`${title} (${transport})`, function () {
      suite.call(this, transport);
    });
  }
}

/** A cluster with no Troupe process yet, for tests that start each one themselves. */
export function emptyCluster(options?: ClusterOptions): Promise<Cluster> {
  return new Cluster(options).open();
}

/** A running cluster for one test. */
export function startCluster(options: StartOptions = {}): Promise<Cluster> {
  return boot(new Cluster(options), options);
}

/** A running cluster that the tests of the enclosing `describe` share. */
export function useCluster(options: StartOptions = {}): Cluster {
  const cluster = new Cluster(options);
  before('start the cluster', () => boot(cluster, options));
  after('close the cluster', () => cluster.close());
  return cluster;
}

async function boot(cluster: Cluster, { app, ...options }: StartOptions): Promise<Cluster> {
  await cluster.open();
  await (app ? cluster.run(app, options) : cluster.start(options));
  return cluster;
}
