import { type FromReplica, REPLICA_REPORT_PERIOD_MS } from '@troupe/protocol/agent/messages';
import type { ReplicaReport } from '@troupe/protocol/control/messages';
import type { Routers } from '@troupe/router/routers';
import { messageOf } from '@troupe/shared/errors/thrown';
import { type Series, SeriesTable } from '@troupe/shared/metrics/series';
import type { Invocation } from '../calls/invocation.js';
import { memoryBytesOf } from './memory-limit.js';
import type { ReplicaHost } from './replica-host.js';
import { collectUserMetrics } from './user-metrics.js';

/** Deadlines are announced this much too late, so that a steady flow needs few announcements. */
const BUSY_SLACK_MS = 1000;

export interface VitalsSources {
  host: ReplicaHost;
  routers: Routers;
  invocations(): Invocation[];
  running(): number;
  configured(): ReplicaReport['configured'];
  links(): Series[];
}

/** Tells the agent how the replica is doing. The reports also show that its event loop turns. */
export class Vitals {
  #busyUntil = 0;
  #dueAt = performance.now() + REPLICA_REPORT_PERIOD_MS;
  #loopDelayMs = 0;
  readonly #series = new SeriesTable();
  #readingUserMetrics: Promise<void> | undefined;
  #warned = false;

  constructor(
    private readonly sources: VitalsSources,
    private readonly tell: (message: FromReplica) => void,
  ) {
    setInterval(() => {
      const now = performance.now();
      this.#loopDelayMs = Math.max(0, now - this.#dueAt);
      this.#dueAt = now + REPLICA_REPORT_PERIOD_MS;
      void this.collect();
      // The report does not await the metrics, since a user's collector may be slow. A quick one
      // has finished by the next turn of the loop.
      setImmediate(() => this.report());
    }, REPLICA_REPORT_PERIOD_MS);
  }

  /** Call it before user code runs: once that blocks, the agent can be told nothing. */
  announceDeadline(deadline: number): void {
    if (deadline <= this.#busyUntil) return;
    this.#busyUntil = deadline + BUSY_SLACK_MS;
    this.tell({ type: 'busy', busyForMs: this.#busyUntil - performance.now() });
  }

  /** Reads Troupe's metrics and the application's, for the next report. */
  async collect(): Promise<void> {
    const { python, recorder } = this.sources.host;
    void python?.process?.measure();
    this.#series.setAll(this.sources.links());
    this.#series.setAll(await recorder.read());
    await this.#readUserMetrics();
  }

  #readUserMetrics(): Promise<void> {
    const { application, deployment, replicaId, log } = this.sources.host;
    this.#readingUserMetrics ??= collectUserMetrics({ application, deployment }, replicaId)
      .then((series) => this.#series.setAll(series))
      .catch((error: unknown) => {
        if (!this.#warned) log.warn(`Cannot read the application's metrics: ${messageOf(error)}`);
        this.#warned = true;
      })
      .finally(() => {
        this.#readingUserMetrics = undefined;
      });
    return this.#readingUserMetrics;
  }

  report(): void {
    const { host, routers, invocations, running, configured } = this.sources;
    const now = performance.now();
    const calls = invocations();
    this.#busyUntil = [
      ...calls.map((call) => call.stepDeadline(now)),
      ...Array.from(host.loads, ({ deadline }) => deadline),
    ].reduce((latest, deadline) => Math.max(latest, deadline), now);
    const { user, system } = process.cpuUsage();
    const python = host.python?.process?.usage;
    const ongoing = running() + calls.filter(({ session }) => !session.takesSlots).length;
    this.tell({
      type: 'vitals',
      ongoing,
      waiting: calls.length - ongoing,
      configured: configured(),
      busyForMs: this.#busyUntil - now,
      usage: {
        memoryBytes: memoryBytesOf(host),
        cpuSeconds: (user + system) / 1e6 + (python?.cpuSeconds ?? 0),
        eventLoopDelaySeconds: this.#loopDelayMs / 1000,
      },
      demand: routers.takeDemand(),
      series: this.#series.collect(),
    });
  }
}
