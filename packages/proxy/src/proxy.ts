import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { finishesWithin } from '@troupe/shared/async/deferred';
import type { Logger } from '@troupe/shared/log/logger';
import { standardOutputFault } from '@troupe/shared/log/standard-output';
import { SeriesTable } from '@troupe/shared/metrics/series';
import { installation } from '@troupe/shared/process/installation';
import { tuneHeapForRequests } from '@troupe/shared/process/tune-heap';
import { linkSeries } from '@troupe/transport/link-series';
import { Membership } from '@troupe/transport/membership';
import type { Transport } from '@troupe/transport/transport';
import { AccessLog, type AccessLogMode } from './access/access-log.js';
import { TrustedProxies } from './admission/trusted-proxies.js';
import { Gateway } from './gateway.js';
import { HttpServer, type HttpSettings } from './http/http-server.js';
import type { ClientLimits } from './limits/client-limits.js';

export interface ProxySettings extends HttpSettings, ClientLimits {
  grpcPort: number | undefined;
  accessLog: AccessLogMode;
  /** The text of `--trust-proxy`. */
  trustProxy?: string | undefined;
  /** Set by `troupe run`, which opens its ports while the application is loading. */
  awaitsApplication?: boolean;
  /** How long health checks fail before the ports close, for a load balancer to notice. */
  drainDelayMs: number;
  /** How long running requests then have. */
  drainTimeoutMs: number;
}

export interface RunningProxy {
  url: string;
  grpcAddress: string | undefined;
  gateway: Gateway;
  /** Fails health checks, lets running requests finish, and closes the ports. */
  stop(): Promise<void>;
}

function faultsOf(transport: Transport): { faults?: string[] } {
  const faults = [transport.fault, standardOutputFault()].filter((fault) => fault !== undefined);
  return faults.length > 0 ? { faults } : {};
}

export async function startProxy(
  settings: ProxySettings,
  transport: Transport,
  log: Logger,
): Promise<RunningProxy> {
  const { host, grpcPort } = settings;
  let membership: Membership | undefined;
  let isLeaving = false;
  const trusted = new TrustedProxies(settings.trustProxy);
  const id = `proxy-${randomBytes(4).toString('hex')}`;
  const accessLog = new AccessLog(settings.accessLog, id, log);
  const onStarved = (): void => membership?.reportSoon();
  const gateway = new Gateway(transport, settings, log, onStarved, trusted, accessLog);
  gateway.awaitsApplication = settings.awaitsApplication ?? false;
  const http = new HttpServer(gateway, settings);
  const url = await http.listen();
  const grpc =
    grpcPort === undefined
      ? undefined
      : await import('./grpc/grpc-server.js')
          .then(({ startGrpcServer }) => startGrpcServer(gateway, { host, port: grpcPort }))
          .catch((error: unknown) => {
            http.close();
            throw error;
          });

  const series = new SeriesTable();
  const { canaries } = gateway;
  const measure = async (): Promise<void> => {
    const recorded = await Promise.all([gateway.recorder.read(), canaries.metrics.read()]);
    series.setAll([...linkSeries(transport), ...recorded.flat()]);
    series.remove((one) => canaries.metrics.hasForgotten(one));
  };
  membership = new Membership(transport, {
    measure,
    hello: (epoch) => ({
      type: 'proxy',
      id,
      epoch,
      version: installation().version,
      applications: gateway.ingresses.map(({ application }) => application),
    }),
    report: (first) => ({
      type: 'report',
      demand: [...gateway.routers.takeDemand(), ...canaries.takeDemand()],
      steps: canaries.reports(),
      series: series.collect(first),
      ...faultsOf(transport),
      accessLog: isLeaving ? accessLog.unsent.takeAll() : accessLog.unsent.nextBatch(first),
    }),
    delivered({ accessLog: batch = [] }) {
      if (accessLog.unsent.confirm(batch) && accessLog.unsent.isBehind) membership?.reportSoon();
    },
    obey(instruction) {
      if (instruction.type === 'ingresses') gateway.update(instruction.ingresses);
    },
  });

  tuneHeapForRequests();

  async function stop(): Promise<void> {
    gateway.draining = true;
    if (settings.drainDelayMs > 0) await sleep(settings.drainDelayMs);
    const drained = Promise.resolve(grpc?.drain()).then(() => http.drain());
    if (!(await finishesWithin(drained, settings.drainTimeoutMs))) {
      log.warn(`Requests were still running after ${settings.drainTimeoutMs} ms; cutting them off`);
    }
    http.close();
    grpc?.close();
    gateway.update([]);
    await measure();
    accessLog.flush();
    isLeaving = true;
    membership?.leave();
  }
  return { url, grpcAddress: grpc?.address, gateway, stop };
}
