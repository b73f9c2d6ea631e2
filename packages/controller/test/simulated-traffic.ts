import { addOutcome, DEFAULT_RULES, noEvidence } from '@troupe/protocol/control/canary';
import { judge, type Verdict } from '../src/decide/canary/verdict.js';

type Random = () => number;

const SHARES = [0.1, 0.5];
/** A run that is still undecided then counts neither as rejected nor as caught. */
const MAX_STEP_SECONDS = 3600;

/** Durations in milliseconds. */
const SHAPES = {
  steady: (random: Random) => 30 + 20 * random(),
  /** Pareto: the p95 is ten times the median, and the p99 five times that. */
  'long tail': (random: Random) => 10 / (1 - random()),
  /** The worst case for a p95, which falls on either speed by chance. */
  'two speeds': (random: Random) => (random() < 0.05 ? 500 : 20),
};

export interface Traffic {
  perSecond: number;
  shape: keyof typeof SHAPES;
  /** The serving release's share of 5xx. */
  errors: number;
  moreErrors?: number;
  slowdown?: number;
}

/** Marsaglia's xorshift, from a fixed seed. */
function seeded(): Random {
  let state = 0x2545f491;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** The real verdict with the default rules, asked each second as proxies' reports come in. */
export function simulate(
  traffic: Traffic,
  runs: number,
): { rejected: number; undecided: number; medianSeconds: number } {
  const random = seeded();
  const results = Array.from({ length: runs }, () => {
    let seconds = 0;
    for (const share of SHARES) {
      const step = runStep(traffic, share, random);
      seconds += step.seconds;
      if (step.outcome !== 'pass') return { outcome: step.outcome, seconds };
    }
    return { outcome: 'pass', seconds };
  });
  const shareOf = (wanted: string) =>
    results.filter(({ outcome }) => outcome === wanted).length / runs;
  const medianSeconds = results.map(({ seconds }) => seconds).sort((a, b) => a - b)[runs >> 1]!;
  return { rejected: shareOf('fail'), undecided: shareOf('wait'), medianSeconds };
}

function runStep(
  { perSecond, shape, errors, moreErrors = 0, slowdown = 1 }: Traffic,
  share: number,
  random: Random,
): { outcome: Verdict['outcome']; seconds: number } {
  const evidence = noEvidence();
  for (let seconds = 1; ; seconds++) {
    for (let request = 0; request < perSecond; request++) {
      const ms = SHAPES[shape](random);
      if (random() >= share) addOutcome(evidence.serving, random() < errors, ms);
      else addOutcome(evidence.canary, random() < errors + moreErrors, ms * slowdown);
    }
    const { outcome } = judge(evidence, DEFAULT_RULES, seconds * 1000);
    if (outcome !== 'wait' || seconds === MAX_STEP_SECONDS) return { outcome, seconds };
  }
}
