import type { ApplicationRecord } from '@troupe/protocol/control/application';
import { type Evidence, type StepReport, stepOf } from '@troupe/protocol/control/canary';
import { sumOutcomes } from '../decide/canary/figures.js';
import type { StepSeen } from '../decide/world.js';

interface Step {
  step: string;
  beganAt: number;
  /** What a proxy has counted stays when the proxy goes. */
  byProxy: Map<string, Evidence>;
}

/**
 * What proxies have counted in each canary's present step. They report running totals, so a new
 * leader has all the evidence within a second. Only the step's clock starts again.
 */
export class CanarySteps {
  /** By application. */
  seen = new Map<string, StepSeen>();
  #steps = new Map<string, Step>();

  hear(proxy: string, reports: readonly StepReport[]): void {
    for (const report of reports) {
      const known = this.#steps.get(report.application);
      if (known?.step === report.step) known.byProxy.set(proxy, report);
    }
  }

  update(records: readonly ApplicationRecord[], now: number): void {
    const earlier = this.#steps;
    this.#steps = new Map();
    this.seen = new Map();
    for (const { name, canary } of records) {
      if (canary?.percent === undefined) continue;
      const step = stepOf(canary);
      const before = earlier.get(name);
      const kept: Step =
        before?.step === step ? before : { step, beganAt: now, byProxy: new Map() };
      const reports = [...kept.byProxy.values()];
      const evidence = {
        serving: sumOutcomes(reports.map((report) => report.serving)),
        canary: sumOutcomes(reports.map((report) => report.canary)),
      };
      this.#steps.set(name, kept);
      this.seen.set(name, { step, evidence, elapsedMs: now - kept.beganAt });
    }
  }
}
