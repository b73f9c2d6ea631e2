import { noEvidence, type StepReport } from '@troupe/protocol/control/canary';
import type { Demand, IngressRoute, Route } from '@troupe/protocol/control/routes';
import type { Router } from '@troupe/router/router';
import type { Ingress } from '../gateway.js';
import { toIngress } from '../to-ingress.js';
import { ReleaseMetrics } from './release-metrics.js';
import { type Side, Split, type Trial } from './split.js';

interface Kept extends Trial {
  application: string;
  /** Undefined once the canary has ended. */
  step: string | undefined;
}

/**
 * A proxy's canaries, each with a router of its own. When one ends or loses its replicas, its
 * router is pointed at the serving release, which so takes the calls that were waiting.
 */
export class Canaries {
  readonly metrics = new ReleaseMetrics();
  readonly #kept = new Map<string, Kept>();

  constructor(private readonly makeRouter: (route: Route) => Router) {}

  /** Gives the applications as the proxy serves them. */
  update(routes: readonly IngressRoute[]): Ingress[] {
    for (const [key, kept] of this.#kept) {
      const now = routes.find(({ route }) => route.application === kept.application);
      if (!now) this.#drop(key, kept);
      else if (keyFor(now) !== key) {
        kept.step = undefined;
        kept.router?.update(now.route);
      }
    }
    return routes.map((route) => this.#withSplit(route));
  }

  /** Lets go of ended canaries whose calls are over, too. */
  takeDemand(): Demand[] {
    return [...this.#kept].flatMap(([key, kept]) => {
      const demand = kept.router?.takeDemand() ?? [];
      if (kept.step === undefined && kept.router?.outstanding === 0) this.#drop(key, kept);
      return demand;
    });
  }

  reports(): StepReport[] {
    return [...this.#kept.values()].flatMap(({ application, step, evidence }) =>
      step === undefined ? [] : [{ application, step, ...evidence }],
    );
  }

  #withSplit(routed: IngressRoute): Ingress {
    const ingress = toIngress(routed);
    const { canary } = routed;
    if (!canary) return ingress;
    const { application } = ingress;
    const { step, percent, ready } = canary;
    const route = ready ? canary.route : routed.route;
    const key = keyFor(routed);
    const kept = this.#kept.get(key) ?? {
      application,
      step,
      evidence: noEvidence(),
      router: this.makeRouter(route),
    };
    this.#kept.set(key, kept);
    if (kept.step !== step) Object.assign(kept, { step, evidence: noEvidence() });
    kept.router?.update(route);
    if (!ready) return ingress;

    const side = (name: Side['name'], one: Ingress): Side => {
      return { name, ingress: one, metrics: this.metrics.of(application, one.release) };
    };
    const sides = [side('serving', ingress), side('canary', toIngress(canary))] as const;
    return { ...ingress, split: new Split(...sides, percent, kept) };
  }

  #drop(key: string, kept: Kept): void {
    kept.router?.retire('it has been deleted');
    kept.router = undefined;
    this.#kept.delete(key);
  }
}

function keyFor({ route, canary }: IngressRoute): string {
  return `${route.application}/${canary?.release}`;
}
