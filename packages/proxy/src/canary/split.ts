import { addOutcome, type Evidence } from '@troupe/protocol/control/canary';
import { hashText } from '@troupe/router/balance/pick';
import type { Router } from '@troupe/router/router';
import { type KnownHeaders, keyOf } from '../admission/request-headers.js';
import type { Ingress } from '../gateway.js';
import type { RouteMetrics } from '../request-metrics.js';

const HASH_RANGE = 2 ** 32;
/** What nginx records for a client that left before its answer. */
const CLIENT_LEFT = 499;
const TIMED_OUT = 504;

/** The method that a request would reach in one release, if it has one for it. */
export type MethodFinder = (side: Ingress) => string | undefined;

export interface Side {
  name: keyof Evidence;
  ingress: Ingress;
  metrics: RouteMetrics;
}

/** What lasts of a canary from one routing table to the next. */
export interface Trial {
  /** Undefined once the canary has ended and its last call has too. */
  router: Router | undefined;
  evidence: Evidence;
}

/** One request to an application that has a canary, from the choice of a side to its end. */
export class Visit {
  /** As HTTP has it, whatever the protocol. */
  #status: number | undefined = undefined;
  readonly #startedAt = performance.now();

  constructor(
    readonly side: Side,
    private readonly trial: Trial,
    /** It could have gone to either side, so it says something about the difference. */
    private readonly wasDrawn: boolean,
  ) {}

  /** Undefined for the application's own router. */
  get router(): Router | undefined {
    return this.side.name === 'canary' ? this.trial.router : undefined;
  }

  /** The last one counts, since a stream that began well may be cut short. */
  saw({ status }: { status: number }): void {
    this.#status = status;
  }

  end(cause: 'timeout' | 'abort'): void {
    const { side } = this;
    const status = cause === 'timeout' ? TIMED_OUT : (this.#status ?? CLIENT_LEFT);
    const ms = performance.now() - this.#startedAt;
    side.metrics.record(status, ms / 1000);
    if (this.wasDrawn) addOutcome(this.trial.evidence[side.name], status >= 500, ms);
  }
}

/** Divides one application's requests between its serving release and its canary. */
export class Split {
  constructor(
    readonly serving: Side,
    readonly canary: Side,
    private readonly percent: number,
    private readonly trial: Trial,
  ) {}

  choose(headers: KnownHeaders, methodIn: MethodFinder): Visit {
    const fixed = this.#named(headers) ?? this.#onlySideFor(methodIn);
    const side = fixed ?? (this.#draw(headers) * 100 < this.percent ? this.canary : this.serving);
    return new Visit(side, this.trial, !fixed);
  }

  /** Any other id is ignored, so that a client which names a canary outlives it. */
  #named(headers: KnownHeaders): Side | undefined {
    const id = headers['x-troupe-release'];
    if (id === this.canary.ingress.release) return this.canary;
    return id === this.serving.ingress.release ? this.serving : undefined;
  }

  #onlySideFor(methodIn: MethodFinder): Side | undefined {
    const { serving, canary } = this;
    const method = methodIn(serving.ingress);
    if (methodIn(canary.ingress) === undefined) return serving;
    if (method === undefined) return this.percent > 0 ? canary : serving;
    // The serving release runs the job, so its own schema has to pass the input.
    return serving.ingress.jobNames.has(method) ? serving : undefined;
  }

  /**
   * From 0 up to 1. A key draws the same number in every proxy and at every share, so it changes
   * sides once at most as the share grows. Another canary gets other keys.
   */
  #draw(headers: KnownHeaders): number {
    const binaryKey = headers['x-troupe-key-bin'];
    const key = binaryKey ? Buffer.from(binaryKey, 'base64').toString() : keyOf(headers);
    const sticky = key || headers['x-troupe-session'];
    return sticky ? hashText(this.canary.ingress.release + sticky) / HASH_RANGE : Math.random();
  }
}
