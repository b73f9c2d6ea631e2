import type { JobFields } from '../jobs/settings.js';
import type { DeploymentSpec } from './application.js';
import type { Surface } from './manifest.js';

/** All that a router needs to call one deployment. */
export interface Route {
  application: string;
  deployment: string;
  /** The replicas that take calls. Each one's id is its address. */
  replicas: string[];
  /** Replicas that are alive and take no new calls: starting or draining. Any other is lost. */
  unrouted: string[];
  /** Why no replica is coming, when calls should fail at once and not wait for one. */
  unavailable?: string;
  maxOngoingRequests: number;
  maxQueuedRequests: number;
  requestTimeoutMs: number;
  idempotent: boolean | readonly string[];
  keyed?: 'multiplex' | 'actor';
  /** A handle stores a job itself, by these settings. */
  jobs?: JobFields;
  /** The replicas that may start jobs: the ready ones of the release that serves. */
  jobTakers?: string[];
}

/** A replica's own route tells an actor which lock holders are alive, and a job's taker when to take. */
export function routesNeededBy({ name, dependencies, actor, jobs }: DeploymentSpec): string[] {
  return actor || jobs ? [...dependencies, name] : dependencies;
}

/** What proxies know of an application. */
export interface IngressRoute {
  routePrefix: string;
  release: string;
  surface: Surface;
  /** False while its first replicas are starting. Requests then wait. */
  ready: boolean;
  route: Route;
  canary?: CanaryRoute;
}

/** The other side of an application. While it is not `ready`, it gets no requests. */
export interface CanaryRoute extends Omit<IngressRoute, 'canary'> {
  percent: number;
  /** From `stepOf`. When it changes, counting starts again. */
  step: string;
}

/** One router's calls to one deployment. Each call has one router, so none is counted twice. */
export interface Demand {
  application: string;
  deployment: string;
  /** Queued and running calls, averaged over the time since the last report. */
  average: number;
  queued: number;
}
