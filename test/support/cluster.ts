import type { LogRecord } from '@troupe/shared/log/record';
import { ClusterClient } from './cluster-client.js';
import { freePort, isListening } from './ports.js';
import type { Exit } from './process.js';
import { TemporaryFolder } from './project.js';
import { type Server, startNats, startRedis } from './servers.js';
import { type Ports, type TroupeOptions, TroupeProcess, troupe } from './troupe.js';

/**
 * `embedded` is local sockets and lmdb. `nats` is NATS and Redis, where calls take the direct lane.
 * `nats-only` adds `--direct off`, so that a fault of NATS hits calls.
 */
export type Transport = 'embedded' | 'nats' | 'nats-only';
export type Command = 'run' | 'start' | 'controller' | 'agent' | 'proxy';

export interface LaunchOptions extends TroupeOptions, Ports {
  /** Added after the harness's own flags, so they override them. */
  args?: readonly string[];
  /** Switches gRPC on, at a free port. */
  grpc?: boolean;
  /** `run` and `start` share the cluster's folder; a single role gets one of its own. */
  stateDir?: string;
}

export interface ClusterOptions {
  transport?: Transport;
  /** For every process, client commands included. */
  env?: Record<string, string>;
  /** The admin token, for servers and clients alike. */
  token?: string;
}

/** Real `troupe` processes on free ports. Each method that starts one waits until it is ready. */
export class Cluster extends ClusterClient {
  readonly transport: Transport;
  readonly token: string | undefined;
  readonly processes: TroupeProcess[] = [];
  /** Not on the `embedded` transport. */
  nats!: Server;
  redis!: Server;
  #folder!: TemporaryFolder;
  readonly #env: Record<string, string>;

  constructor({ transport = 'embedded', env, token }: ClusterOptions = {}) {
    super();
    this.transport = transport;
    this.token = token;
    this.#env = {
      ...(token && { TROUPE_TOKEN: token }),
      ...(transport === 'nats-only' && { TROUPE_DIRECT: 'off' }),
      ...env,
    };
  }

  /** Makes the state folder, and starts NATS and Redis if the transport needs them. */
  async open(): Promise<this> {
    this.#folder = new TemporaryFolder();
    if (this.transport !== 'embedded') {
      [this.nats, this.redis] = await Promise.all([startNats(), startRedis()]);
    }
    return this;
  }

  get stateDir(): string {
    return this.#folder.path('state');
  }

  /** The oldest running process with a controller in it: the `run` or `start`, if there is one. */
  get main(): TroupeProcess {
    return this.#firstWith('adminPort');
  }

  get url(): string {
    return this.#firstWith('port').url;
  }

  get adminUrl(): string {
    return this.main.adminUrl;
  }

  get grpcAddress(): string {
    return this.#firstWith('grpcPort').grpcAddress;
  }

  /** The log records of every process so far, the replicas' among them. */
  get logs(): LogRecord[] {
    return this.processes.flatMap(({ logs }) => logs);
  }

  /** `troupe run`, until every application is `RUNNING` and routed. */
  async run(file: string, options: LaunchOptions = {}): Promise<TroupeProcess> {
    return (
      await this.launch('run', { ...options, args: [file, ...(options.args ?? [])] })
    ).ready();
  }

  async start(options?: LaunchOptions): Promise<TroupeProcess> {
    return (await this.launch('start', options)).ready();
  }

  async controller(options?: LaunchOptions): Promise<TroupeProcess> {
    return (await this.launch('controller', options)).ready();
  }

  /** Waits until `status` lists the node, so start a controller first. */
  async agent(node: string, options: LaunchOptions = {}): Promise<TroupeProcess> {
    const args = ['--node', node, ...(options.args ?? [])];
    return (await this.launch('agent', { ...options, args })).ready();
  }

  /** Waits until it listens, which may be before it has routes. */
  async proxy(options?: LaunchOptions): Promise<TroupeProcess> {
    return (await this.launch('proxy', options)).ready();
  }

  /** Starts a server command without waiting for it: for one that is meant to fail. */
  async launch(command: Command, options: LaunchOptions = {}): Promise<TroupeProcess> {
    const isWhole = command === 'run' || command === 'start';
    const ports: Ports = {};
    if (isWhole || command === 'proxy') ports.port = options.port ?? (await freePort());
    if (isWhole || command === 'controller') {
      ports.adminPort = options.adminPort ?? (await freePort());
    }
    ports.grpcPort = options.grpcPort ?? (options.grpc ? await freePort() : undefined);
    const ownFolder = this.#folder.path(`${command}-${this.processes.length}`);
    const flags = Object.entries({
      '--port': ports.port,
      '--admin-port': ports.adminPort,
      '--grpc-port': ports.grpcPort,
      '--state-dir': options.stateDir ?? (isWhole ? this.stateDir : ownFolder),
    }).flatMap(([flag, value]) => (value === undefined ? [] : [flag, String(value)]));
    const servers = this.nats && { TROUPE_NATS: this.nats.url, TROUPE_REDIS: this.redis.url };
    const process = new TroupeProcess(
      [command, ...flags, ...(options.args ?? [])],
      { cli: options.cli, cwd: options.cwd, env: { ...servers, ...this.#env, ...options.env } },
      ports,
      (started) => this.#isReady(command, started),
    );
    this.processes.push(process);
    return process;
  }

  /** Runs a client command against this cluster, whatever its exit code. */
  cli(args: readonly string[], options?: TroupeOptions): Promise<Exit> {
    return troupe(args, this.#asClient(options));
  }

  /** Runs a client command that has to succeed, and returns its standard output. */
  async command(args: readonly string[], options?: TroupeOptions): Promise<string> {
    const { code, stdout, output } = await this.cli(args, options);
    if (code !== 0) throw new Error(`troupe ${args.join(' ')} exited with ${code}:\n${output}`);
    return stdout;
  }

  /** Starts a client command that keeps running, such as `logs -f`. */
  follow(args: readonly string[], options?: TroupeOptions): TroupeProcess {
    return new TroupeProcess(args, this.#asClient(options));
  }

  async close(): Promise<void> {
    await Promise.all(this.processes.map((process) => process.close()));
    await Promise.all([this.nats?.close(), this.redis?.close()]);
    this.#folder?.close();
  }

  #asClient({ cli, cwd, env }: TroupeOptions = {}): TroupeOptions {
    const target = { TROUPE_ADDRESS: this.adminUrl, TROUPE_STATE_DIR: this.stateDir };
    return { cli, cwd, env: { ...target, ...this.#env, ...env } };
  }

  #firstWith(kind: keyof Ports): TroupeProcess {
    const holders = this.processes.filter(({ ports }) => ports[kind] !== undefined);
    const found = holders.find(({ running }) => running) ?? holders.at(-1);
    if (!found) throw new Error(`No process of this cluster has a ${kind}.`);
    return found;
  }

  async #isReady(command: Command, process: TroupeProcess): Promise<boolean> {
    for (const port of Object.values(process.ports)) {
      if (port !== undefined && !(await isListening(port))) return false;
    }
    if (command === 'agent') {
      const node = process.args[process.args.lastIndexOf('--node') + 1];
      return (await this.status()).nodes.some(({ name }) => name === node);
    }
    if (command !== 'run') return true;
    const { applications } = await this.status(process.adminUrl);
    const routed = Object.values((await (await fetch(`${process.url}/-/routes`)).json()) as object);
    return (
      applications.length > 0 &&
      applications.every(({ status }) => status === 'RUNNING') &&
      applications.every(({ name, routePrefix }) => !routePrefix || routed.includes(name))
    );
  }
}
