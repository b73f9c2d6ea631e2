import { eventually } from '../../support/index.js';
import type { Random } from './random.js';
import { type Outcome, send } from './send.js';
import { makeOrder, type Order } from './workload.js';

const REQUEST_PERIOD_MS = 50;
const HEALTH_PERIOD_MS = 250;
const HEALTH_TIMEOUT_MS = 1000;
const CALM_REQUESTS = 20;

/** A change or a fault, from its start until the cluster is whole and calm again. */
export interface Episode {
  name: string;
  /** `store calls` are those of actors, and the submissions of jobs. */
  mayFail: 'nothing' | 'store calls' | 'anything';
  /** Whose attempts it may really end, so that they run again. */
  interrupts?: 'any job' | 'reminders' | undefined;
  /** By `Date.now()`, which replicas share. */
  beganAt?: number;
  /** A proxy that was killed or frozen, and so could not answer in time or at all. */
  silenced?: string;
  durationMs?: number;
}

export interface Entry extends Outcome {
  order: Order;
  proxy: string;
  start: number;
  end: number;
  /** The one in which it ended. */
  episode: Episode;
}

/** Sends requests at a steady rate, as a load balancer with health checks would, and never retries. */
export class Traffic {
  readonly entries: Entry[] = [];
  episode: Episode = { name: 'steady', mayFail: 'nothing' };
  sent = 0;
  readonly #healthy: Set<string>;
  readonly #open = new Set<Promise<Entry>>();
  readonly #timers: NodeJS.Timeout[];

  constructor(
    private readonly proxies: readonly string[],
    private readonly random: Random,
  ) {
    this.#healthy = new Set(proxies);
    this.#timers = [
      setInterval(() => void this.request(), REQUEST_PERIOD_MS),
      ...proxies.map((url) => setInterval(() => void this.#checkHealth(url), HEALTH_PERIOD_MS)),
    ];
  }

  request(overrides?: Partial<Order>): Promise<Entry> {
    const order = { ...makeOrder(`r${this.sent++}`, this.random, overrides?.kind), ...overrides };
    const proxy = this.random.pick(this.#healthy.size > 0 ? [...this.#healthy] : this.proxies);
    const start = performance.now();
    const pending = send(proxy, order).then((outcome) => {
      const { episode } = this;
      const entry = { ...outcome, order, proxy, start, end: performance.now(), episode };
      this.entries.push(entry);
      this.#open.delete(pending);
      return entry;
    });
    this.#open.add(pending);
    return pending;
  }

  /** Resolves when the requests now open have ended, and a run of later ones has succeeded. */
  async calm(): Promise<void> {
    const since = performance.now();
    const open = [...this.#open];
    const succeeded = ({ start, result }: Entry): boolean => start > since && result === 'ok';
    await Promise.all(open);
    const isCalm = (): boolean =>
      this.entries.slice(-CALM_REQUESTS).filter(succeeded).length === CALM_REQUESTS;
    await eventually(isCalm, { what: `${CALM_REQUESTS} requests in a row to succeed` });
  }

  async stop(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await Promise.all(this.#open);
  }

  async #checkHealth(url: string): Promise<void> {
    const signal = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
    const response = await fetch(`${url}/-/healthz`, { signal }).catch(() => undefined);
    await response?.arrayBuffer().catch(() => {});
    if (response?.ok) this.#healthy.add(url);
    else this.#healthy.delete(url);
  }
}
