import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import type { Spare } from '@troupe/agent/spare';
import type { Election } from '@troupe/controller/election/election';
import type { StoreSettings, TransportSettings } from '@troupe/protocol/agent/settings';
import type { RunningProxy } from '@troupe/proxy/proxy';
import { messageOf } from '@troupe/shared/errors/thrown';
import {
  createLogger,
  type Logger,
  type LogSink,
  standardOutputSink,
} from '@troupe/shared/log/logger';
import { isLoopback } from '@troupe/shared/process/listen';
import { startTracing } from '@troupe/shared/tracing/start-tracing';
import { tracer } from '@troupe/shared/tracing/tracer';
import { openStore } from '@troupe/store/open-store';
import type { Store } from '@troupe/store/store';
import { makeSocketFolder } from '@troupe/transport/local/local-carrier';
import { openTransport } from '@troupe/transport/open-transport';
import type { Transport } from '@troupe/transport/transport';
import { readOrGenerateToken } from '../admin-token.js';
import type { ServerFlags } from '../flags.js';

/** Members redial within half a second of missing their controller, which takes a second. */
const ADOPTION_MS = 1600;
const PROBATION_MS = 1000;
const ALIVE_PERIOD_MS = 2000;

const absolute = (path: string | undefined): string | undefined => path && resolve(path);

function transportSettings(flags: ServerFlags): TransportSettings {
  if (!flags.nats?.length) return { kind: 'local', folder: makeSocketFolder() };
  return {
    kind: 'nats',
    urls: flags.nats,
    cluster: flags.cluster,
    credentialsFile: absolute(flags.natsCreds),
    caFile: absolute(flags.natsCa),
    certFile: absolute(flags.natsCert),
    keyFile: absolute(flags.natsKey),
    direct:
      flags.direct === 'off' ? undefined : { host: flags.directHost, ports: flags.directPorts },
  };
}

/** The roles of one process, on one transport. They stop in the reverse order of their start. */
export class Roles {
  readonly #stops: (() => unknown)[] = [];
  readonly #stateDir: string;
  #storeSettings: StoreSettings;
  #store: Promise<Store> | undefined;

  private constructor(
    readonly flags: ServerFlags,
    private readonly settings: TransportSettings,
    private readonly transport: Transport,
    readonly log: Logger,
    private readonly sink: LogSink,
  ) {
    const { redis: url, cluster, redisCa } = flags;
    this.#stateDir = resolve(flags.stateDir);
    this.#storeSettings = url
      ? { kind: 'redis', url, cluster, caFile: absolute(redisCa) }
      : { kind: 'served' };
    this.onStop(async () => {
      await Promise.all([
        transport.close(),
        this.#store?.then(
          (store) => store.close(),
          () => {},
        ),
      ]);
      if (settings.kind === 'local') rmSync(settings.folder, { recursive: true, force: true });
    });
  }

  static async open(flags: ServerFlags, sink: LogSink = standardOutputSink()): Promise<Roles> {
    const log = createLogger(flags.logLevel, sink);
    const settings = transportSettings(flags);
    return new Roles(flags, settings, await openTransport(settings, log), log, sink);
  }

  store(): Promise<Store> {
    return this.#openStore();
  }

  onStop(stop: () => unknown): void {
    this.#stops.push(stop);
  }

  async stop(): Promise<void> {
    for (const stop of this.#stops.splice(0).reverse()) await stop();
  }

  async startController(durable: boolean): Promise<{ controller: Election; url: string }> {
    const { Election } = await import('@troupe/controller/election/election');
    const { startAdminServer } = await import('@troupe/controller/admin/admin-server');
    const { adminHost: host, adminPort: port, redis, cluster, nodeTimeoutMs } = this.flags;
    // Only this process opens the embedded store. Everyone else is served by it.
    if (redis) await this.#openStore();
    else this.#storeSettings = { kind: 'lmdb', stateDir: this.#stateDir, cluster };
    const overNats = this.settings.kind === 'nats';
    const settings = {
      durable,
      nodeTimeoutMs,
      mayStandBy: overNats && redis !== undefined,
      // Nothing outlives a controller on local sockets, so there is nothing to adopt.
      adoptionMs: durable && overNats ? ADOPTION_MS : 0,
      probationMs: durable ? PROBATION_MS : 0,
    };
    const election = new Election(settings, this.transport, () => this.#openStore(), this.log);
    const token =
      this.flags.token ?? (isLoopback(host) ? undefined : readOrGenerateToken(this.#stateDir));
    const admin = await startAdminServer({ host, port, token }, election, this.log);
    this.onStop(() => election.stop().then(admin.close));
    await election.start();
    this.log.info('Admin API listening', { url: admin.url });
    return { controller: election, url: admin.url };
  }

  async startAgent({ handOver, spare }: { handOver: boolean; spare?: Spare }): Promise<void> {
    const { Agent } = await import('@troupe/agent/agent');
    const { node = hostname(), resources = {}, logLevel, inspect = false, redis } = this.flags;
    if (redis) await this.#openStore();
    const store: StoreSettings = redis ? this.#storeSettings : { kind: 'served' };
    const launch = { transport: this.settings, store, logLevel, inspect };
    const envFiles = this.flags.envFile ?? [];
    const settings = { node, resources, stateDir: this.#stateDir, envFiles, launch, spare };
    const agent = new Agent(settings, this.transport, () => this.#openStore(), this.log, this.sink);
    this.onStop(() => agent.stop(this.flags.handoverTimeoutMs, handOver));
  }

  /** `gateway` is there when the proxy runs in this process, and not in workers. */
  async startProxy({
    awaitsApplication = false,
  } = {}): Promise<Partial<RunningProxy> & { url: string }> {
    const { flags, log } = this;
    const { workers } = flags;
    const proxy = {
      host: flags.host,
      port: flags.port,
      grpcPort: flags.grpcPort,
      maxBodyBytes: flags.maxBodyBytes,
      sendTimeoutMs: flags.sendTimeoutMs,
      receiveTimeoutMs: flags.receiveTimeoutMs,
      maxWebsockets: flags.maxWebsockets,
      drainDelayMs: flags.drainDelayMs,
      drainTimeoutMs: flags.drainTimeoutMs,
      corsOrigins: flags.corsOrigin ?? [],
      trustProxy: flags.trustProxy,
      accessLog: flags.accessLog,
      awaitsApplication,
    };
    let running: Omit<RunningProxy, 'gateway'>;
    if (workers > 1) {
      const { startProxyWorkers } = await import('./proxy-workers.js');
      running = await startProxyWorkers(
        workers,
        { proxy, transport: this.settings, logLevel: flags.logLevel },
        log,
      );
    } else {
      await startTracing({ 'troupe.role': 'proxy' }, log);
      running = await (await import('@troupe/proxy/proxy')).startProxy(proxy, this.transport, log);
    }
    this.onStop(() => running.stop().then(() => tracer?.shutdown()));
    log.info('Proxy listening', { url: running.url });
    if (running.grpcAddress) log.info('gRPC listening', { address: running.grpcAddress });
    return running;
  }

  /** A container's health check can tell by this file's age whether its agent reaches NATS. */
  keepAliveFileFresh(): void {
    const touch = (): void => {
      try {
        mkdirSync(this.#stateDir, { recursive: true });
        if (this.transport.fault === undefined)
          writeFileSync(join(this.#stateDir, 'agent.alive'), '');
      } catch (error) {
        this.log.warn(`Cannot write to the state folder: ${messageOf(error)}`);
        clearInterval(timer);
      }
    };
    const timer = setInterval(touch, ALIVE_PERIOD_MS);
    touch();
    this.onStop(() => clearInterval(timer));
  }

  #openStore(): Promise<Store> {
    this.#store ??= openStore(this.#storeSettings, this.transport, this.log).catch(
      (error: unknown) => {
        this.#store = undefined;
        throw error;
      },
    );
    return this.#store;
  }
}
