import {
  type CanaryPlan,
  type CanaryRules,
  DEFAULT_RULES,
  findPlanProblem,
  MAX_STEPS,
} from '@troupe/protocol/control/canary';
import { type Command, InvalidArgumentError } from 'commander';
import { wholeNumber } from '../flags.js';

export interface CanaryFlags extends CanaryRules {
  canary?: number[];
  auto?: true;
}

const MAX_WHOLE_NUMBER = 2 ** 31 - 1;
const MAX_LATENCY_RATIO = 1_000_000;

function decimal(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a number from ${min} to ${max}.`);
  };
}

export function percentage(text: string): number {
  return decimal(0, 100)(text.trim().replace(/%$/, ''));
}

function percentages(text: string): number[] {
  const shares = text.split(',').map(percentage);
  if (shares.length <= MAX_STEPS) return shares;
  throw new InvalidArgumentError(`It may have at most ${MAX_STEPS} steps.`);
}

export function withCanaryFlags(command: Command): void {
  command
    .option(
      '--canary <percent>',
      'start it beside the serving release, with this share of requests; several for --auto',
      percentages,
    )
    .option('--auto', 'step through the shares and promote it, or roll back if it does worse')
    .option(
      '--step-ms <ms>',
      'how long each step of --auto lasts',
      wholeNumber(0, MAX_WHOLE_NUMBER),
      DEFAULT_RULES.stepMs,
    )
    .option(
      '--min-requests <n>',
      'requests that the canary needs in each step',
      wholeNumber(1, MAX_WHOLE_NUMBER),
      DEFAULT_RULES.minRequests,
    )
    .option(
      '--max-error-increase <share>',
      "how far its share of 5xx may be above the serving release's",
      decimal(0, 1),
      DEFAULT_RULES.maxErrorIncrease,
    )
    .option(
      '--max-latency-ratio <ratio>',
      "how many times the serving release's p95 it may take",
      decimal(1, MAX_LATENCY_RATIO),
      DEFAULT_RULES.maxLatencyRatio,
    );
}

/** Refuses flags that would do nothing, since whoever gave them believes that they are guarded. */
export function planFrom(flags: CanaryFlags, command: Command): CanaryPlan | undefined {
  const { canary: shares, auto, stepMs, minRequests, maxErrorIncrease, maxLatencyRatio } = flags;
  const rules = { stepMs, minRequests, maxErrorIncrease, maxLatencyRatio };
  const rule = command.options.find((option) => {
    const name = option.attributeName();
    return name in rules && command.getOptionValueSource(name) === 'cli';
  });
  if (rule && !auto) command.error(`${rule.long} needs --auto.`);
  if (auto && !shares) command.error('--auto needs shares to step through, as in --canary 10,50.');
  const plan = shares && { shares, auto: auto && rules };
  const problem = plan && findPlanProblem(plan);
  if (problem) command.error(problem);
  return plan;
}
