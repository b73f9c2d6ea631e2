import type { InputLimits } from '@troupe/protocol/call/input-stream';
import type { Surface } from '@troupe/protocol/control/manifest';
import type { IngressRoute, Route } from '@troupe/protocol/control/routes';
import { Router } from '@troupe/router/router';
import { Routers } from '@troupe/router/routers';
import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { publicError, toError } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { Recorder } from '@troupe/shared/metrics/recorder';
import type { Transport } from '@troupe/transport/transport';
import { AccessLog } from './access/access-log.js';
import { TrustedProxies } from './admission/trusted-proxies.js';
import { Canaries } from './canary/canaries.js';
import type { Split } from './canary/split.js';
import type { BodyBudget } from './limits/body-budget.js';
import { makeBudgets } from './limits/budgets.js';
import type { ClientLimits } from './limits/client-limits.js';
import type { ReplyBudget } from './limits/reply-budget.js';
import { RequestMetrics } from './request-metrics.js';

const NOT_READY = 'No application is ready yet.';

/** An application, as the proxy serves it. */
export interface Ingress {
  application: string;
  routePrefix: string;
  /** The prefix without a trailing slash, so empty at the root. */
  rootPath: string;
  release: string;
  surface: Surface;
  apiNames: ReadonlySet<string>;
  /** Those of them that are jobs. */
  jobNames: ReadonlySet<string>;
  /** Those whose input is an `io.stream()`. */
  inputStreams: ReadonlyMap<string, InputLimits>;
  /** Its first replicas have started. Before that, calls wait. */
  ready: boolean;
  route: Route;
  /** Set while a canary takes requests. `Admission.choose` then gives the side for each. */
  split: Split | undefined;
}

/** What every protocol of one proxy shares: the applications, the limits and the metrics. */
export class Gateway {
  /** Longest prefix first. A new array at each change. */
  ingresses: readonly Ingress[] = [];
  draining = false;
  /** Its own process is about to deploy, so no path is unknown until an application is ready. */
  awaitsApplication = false;
  /** Protocols reach these only through an `Admission`. */
  readonly routers: Routers;
  readonly canaries: Canaries;
  readonly bodies: BodyBudget;
  readonly replies: ReplyBudget;
  readonly recorder = new Recorder();
  readonly httpMetrics = new RequestMetrics(
    this.recorder,
    METRICS.httpRequests,
    METRICS.httpDuration,
  );
  readonly grpcMetrics = new RequestMetrics(
    this.recorder,
    METRICS.grpcRequests,
    METRICS.grpcDuration,
  );
  #informed = false;
  #hasHadRoutes = false;

  constructor(
    private readonly transport: Transport,
    readonly limits: ClientLimits,
    readonly log: Logger,
    onStarved: () => void,
    readonly trustedProxies: TrustedProxies = new TrustedProxies(),
    readonly accessLog: AccessLog = new AccessLog('off', '', log),
  ) {
    // By application, so that its queue outlives a release whose ingress has another name.
    this.routers = new Routers(transport, onStarved, (route) => route.application);
    this.canaries = new Canaries((route) => new Router(route, transport, onStarved));
    const { bodies, replies } = makeBudgets(limits.maxBodyBytes);
    this.bodies = bodies;
    this.replies = replies;
  }

  /** Whether a load balancer should send requests here. */
  get healthy(): boolean {
    return this.whyUnhealthy === undefined;
  }

  get whyUnhealthy(): string | undefined {
    if (this.draining) return 'Draining.';
    const { fault } = this.transport;
    if (fault !== undefined && !this.#servesWithoutNats) return fault;
    return this.#hasHadRoutes ? undefined : NOT_READY;
  }

  /** An outage of NATS must not make a load balancer drop proxies whose calls go directly. */
  get #servesWithoutNats(): boolean {
    const isServed = ({ application, route }: Ingress): boolean =>
      route.replicas.length === 0 || this.routers.get(application)?.isLinked === true;
    return this.transport.countLinks().direct > 0 && this.ingresses.every(isServed);
  }

  update(routes: readonly IngressRoute[]): void {
    this.routers.update(routes.map(({ route }) => route));
    this.ingresses = this.canaries
      .update(routes)
      .sort((a, b) => b.rootPath.length - a.rootPath.length);
    this.#informed = true;
    this.#hasHadRoutes ||= routes.some(({ ready }) => ready);
  }

  /** The longest prefix that matches whole segments of the path. */
  match(path: string): Ingress | undefined {
    for (const ingress of this.ingresses) {
      const { rootPath } = ingress;
      const after = path[rootPath.length];
      if ((after === undefined || after === '/') && path.startsWith(rootPath)) return ingress;
    }
    return undefined;
  }

  /** What a client may see of an error. Ours are logged here; a replica has logged its own. */
  disclose(thrown: unknown, requestId: string): ServeError {
    if (!(thrown instanceof ServeError || thrown instanceof RemoteError)) {
      const { message, stack } = toError(thrown);
      this.log.error(`Cannot answer: ${message}`, { requestId, stack });
    }
    return publicError(thrown);
  }

  /** A proxy that is yet to get its routes cannot say that something does not exist. */
  notFound(message: string): ServeError {
    if (this.awaitsApplication && !this.#hasHadRoutes) return new ServeError(503, NOT_READY);
    return this.#informed
      ? new ServeError(404, message)
      : new ServeError(503, 'This proxy has not heard from a controller yet.');
  }
}
