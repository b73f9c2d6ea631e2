import type { DrainedCall } from '@troupe/protocol/control/drain-limit';
import type { Demand, Route } from '@troupe/protocol/control/routes';
import type { Transport } from '@troupe/transport/transport';
import { Router } from './router.js';

/** The routers of one process, kept in step with the routes that the controller sends. */
export class Routers {
  readonly #byName = new Map<string, Router>();

  constructor(
    private readonly transport: Transport,
    /** Asks for a report at once, so that a deployment at zero wakes without delay. */
    private readonly onStarved: () => void,
    /** A router, with its queue, lasts for as long as its name does. */
    private readonly nameOf: (route: Route) => string,
  ) {}

  get(name: string): Router | undefined {
    return this.#byName.get(name);
  }

  get idle(): boolean {
    return [...this.#byName.values()].every((router) => router.outstanding === 0);
  }

  /** The calls that still wait for an outcome. */
  get calls(): DrainedCall[] {
    return [...this.#byName.values()]
      .flatMap((router) => router.calls)
      .filter(({ settled }) => !settled)
      .map(({ deadline, state }) => ({
        deadline,
        streaming: state === 'streaming',
        cancellation: undefined,
      }));
  }

  update(routes: readonly Route[]): void {
    const names = new Set(routes.map(this.nameOf));
    for (const [name, router] of this.#byName) {
      if (names.has(name)) continue;
      router.retire('it has been deleted');
      this.#byName.delete(name);
    }
    for (const route of routes) {
      const router = this.#byName.get(this.nameOf(route));
      if (router) router.update(route);
      else this.#byName.set(this.nameOf(route), new Router(route, this.transport, this.onStarved));
    }
  }

  /** Leaves out the deployments that had none. */
  takeDemand(): Demand[] {
    return [...this.#byName.values()]
      .map((router) => router.takeDemand())
      .filter(({ average, queued }) => average > 0 || queued > 0);
  }
}
