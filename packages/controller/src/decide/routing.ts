import {
  type ApplicationRecord,
  type DeploymentSpec,
  type Release,
  wantedReleases,
} from '@troupe/protocol/control/application';
import { stepOf } from '@troupe/protocol/control/canary';
import type { BuildRoute } from '@troupe/protocol/control/messages';
import type { CanaryRoute, IngressRoute, Route } from '@troupe/protocol/control/routes';
import { canarySpecs } from './canary/replicas.js';
import { MAX_ATTEMPTS } from './trouble.js';
import {
  countOf,
  groupBy,
  isRunning,
  isStopping,
  needsResources,
  type Observed,
  ofRevision,
  type Replica,
  revisionKey,
  specIn,
  targetOf,
} from './world.js';

/** The prefixes of the releases that serve or are rolling out. No other application may use them. */
export function prefixesHeld({ current, next, removal }: ApplicationRecord): string[] {
  return removal ? [] : [current, next].flatMap((release) => release?.routePrefix ?? []);
}

/** Works out which of one application's replicas each caller should use. */
export class ApplicationRouting {
  readonly #byDeployment: Map<string, Replica[]>;

  constructor(
    private readonly record: ApplicationRecord,
    replicas: readonly Replica[],
    private readonly world: Observed,
  ) {
    this.#byDeployment = groupBy(replicas, ({ order }) => order.spec.name);
  }

  /** `shortOfRoom`: some replicas may never start, so the application should not wait for them. */
  ingress(shortOfRoom: boolean): IngressRoute | undefined {
    const { current, next, failed, removal } = this.record;
    const release = current ?? next ?? failed?.release;
    const spec = release && specIn(release, release.ingress);
    if (!release || !spec || removal) return undefined;

    const nextSpec = next && specIn(next, next.ingress);
    const joins = nextSpec && this.#isMakingRoom() && this.#canServe(next);
    const route = this.#ingressRoute(spec, [
      ...this.#of(spec),
      ...(joins ? this.#of(nextSpec) : []),
    ]);
    if (!current && !next) route.unavailable = 'it could not be deployed';
    const { routePrefix, id, surface } = release;
    const ready = (current !== undefined || shortOfRoom) && this.#canServe(release);
    const canary = this.#canary();
    return { routePrefix, release: id, surface, ready, route, ...(canary && { canary }) };
  }

  #canary(): CanaryRoute | undefined {
    const { canary, current } = this.record;
    if (canary?.percent === undefined) return undefined;
    const specs = canarySpecs(canary.release, current);
    const [ingress] = specs;
    if (!ingress) return undefined;
    const { routePrefix, id: release, surface } = canary.release;
    const ready = specs.every(
      (spec) => this.#of(spec).some(isRunning) || countOf(this.record, spec) === 0,
    );
    const route = this.#ingressRoute(ingress, this.#of(ingress));
    const { percent } = canary;
    return { routePrefix, release, surface, ready, route, percent, step: stepOf(canary) };
  }

  /**
   * A proxy may have calls in another release's ingress, which may have another name. If the route
   * left those replicas out, the proxy would take them for lost as soon as one of them blocked.
   */
  #ingressRoute(spec: DeploymentSpec, candidates: readonly Replica[]): Route {
    const route = this.#route(spec, candidates);
    for (const [name, replicas] of this.#byDeployment) {
      if (name === spec.name) continue;
      for (const { order } of replicas) {
        if (order.spec.depth === 0 && !route.replicas.includes(order.id))
          route.unrouted.push(order.id);
      }
    }
    return route;
  }

  /** How a replica of `build` reaches `deployment`. */
  forBuild(build: string, deployment: string, caller: DeploymentSpec): BuildRoute {
    const { current } = this.record;
    const all = this.#byDeployment.get(deployment) ?? [];
    const serving = specIn(current, deployment);
    const release = wantedReleases(this.record).find((candidate) => candidate.build.id === build);
    const own = specIn(release, deployment);
    const sameBuild = all.filter(({ order }) => order.build.id === build);
    const spec = own ?? sameBuild[0]?.order.spec ?? serving ?? { ...caller, name: deployment };

    // All releases share one table of actors, so that a key has one home at a time.
    const shared = spec.actor && serving?.actor ? serving : own;
    const chosen = shared ? this.#of(shared) : sameBuild;
    // A caller whose own callees are gone for good is better served by another release than by none.
    const goneForGood = !shared || (shared === serving && this.#isMakingRoom());
    const replicas = goneForGood && chosen.every(isStopping) ? all : chosen;
    const route = { ...this.#route(spec, replicas), build };
    if (spec.jobs) {
      const takers = serving && !this.record.removal ? this.#of(serving).filter(isRunning) : [];
      route.jobTakers = takers.map(({ order }) => order.id);
    }
    if (!serving && !own && all.every(isStopping)) route.unavailable = 'it has been deleted';
    return route;
  }

  #of(spec: DeploymentSpec): Replica[] {
    return ofRevision(this.#byDeployment.get(spec.name) ?? [], spec);
  }

  #canServe({ deployments }: Release): boolean {
    return deployments.every(
      (spec) => this.#of(spec).some(isRunning) || targetOf(this.record, spec, this.world) === 0,
    );
  }

  /** The rollout is in place: the current release has given up replicas to the next. */
  #isMakingRoom(): boolean {
    const { current, next } = this.record;
    const isShort = (spec: DeploymentSpec): boolean =>
      needsResources(spec) &&
      this.#of(spec).filter((replica) => !isStopping(replica)).length <
        targetOf(this.record, spec, this.world);
    return next !== undefined && current?.deployments.some(isShort) === true;
  }

  #route(spec: DeploymentSpec, candidates: readonly Replica[]): Route {
    const { name: application } = this.record;
    const routed = new Set(candidates.filter(isRunning));
    const others = (this.#byDeployment.get(spec.name) ?? []).filter((one) => !routed.has(one));
    const route: Route = {
      application,
      deployment: spec.name,
      replicas: [...routed].map(({ order }) => order.id),
      unrouted: others.map(({ order }) => order.id),
      maxOngoingRequests: spec.maxOngoingRequests,
      maxQueuedRequests: spec.maxQueuedRequests,
      requestTimeoutMs: spec.requestTimeoutMs,
      idempotent: spec.idempotent,
    };
    if (spec.actor || spec.multiplex) route.keyed = spec.actor ? 'actor' : 'multiplex';
    if (spec.jobs) route.jobs = spec.jobs;
    if (routed.size > 0) return route;
    const failedStarts = this.world.troubles.get(revisionKey(application, spec))?.failedStarts ?? 0;
    if (countOf(this.record, spec) === 0) route.unavailable = 'it is scaled to 0 replicas';
    else if (failedStarts >= MAX_ATTEMPTS) route.unavailable = 'its replicas cannot start';
    return route;
  }
}
