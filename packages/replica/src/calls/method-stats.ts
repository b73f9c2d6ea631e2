import { METRICS } from '@troupe/shared/metrics/catalogue';
import type { Counter, Histogram, Recorder } from '@troupe/shared/metrics/recorder';
import { methodsOf } from './methods.js';
import type { ScopeHome } from './work-scope.js';

/** Calls and chunks that a new method must get through quickly before it is trusted to. */
const CALLS_ON_TRIAL = 8;
export const CHUNKS_ON_TRIAL = 256;

/** What the replica keeps for each method: its metrics, and whether it blocks the event loop. */
export interface MethodStats {
  requests: Counter;
  errors: Counter;
  latency: Histogram;
  /** While above 0, each call starts in a loop turn of its own. */
  soloCalls: number;
  /** While above 0, each chunk is sent before the next is asked for. */
  soloChunks: number;
}

export class MethodStatsTable {
  readonly #byName = new Map<string, MethodStats>();

  constructor(
    private readonly home: ScopeHome,
    private readonly recorder: Recorder,
    private readonly sample: object,
  ) {}

  /** Names that are no method share one entry, so that callers cannot mint metric series. */
  of(name: string): MethodStats {
    const known = this.#byName.get(name);
    if (known) return known;
    const method = methodsOf(this.sample).has(name) ? name : '(unknown)';
    const stats = this.#byName.get(method) ?? this.#make(method);
    this.#byName.set(method, stats);
    return stats;
  }

  #make(method: string): MethodStats {
    const { application, deployment } = this.home;
    const labels = { application, deployment, method };
    return {
      requests: this.recorder.counter(METRICS.requests, labels),
      errors: this.recorder.counter(METRICS.errors, labels),
      latency: this.recorder.histogram(METRICS.latency, labels),
      soloCalls: CALLS_ON_TRIAL,
      soloChunks: CHUNKS_ON_TRIAL,
    };
  }
}
