import { inspect } from 'node:util';

export interface BatchOptions<Input = unknown> {
  /** The most units in a batch. One input larger than this gets 413. Default: 32. */
  maxSize?: number;
  /** An input's size in units, such as rows or tokens. Default: 1 each. */
  sizeOf?: (input: Input) => number;
  /** How long the oldest request may be held for a fuller batch. Default: 0. */
  maxWaitMs?: number;
  /** How many batches may run at once. Default: 1. */
  maxConcurrent?: number;
  /** Learns how duration grows with size, and keeps batches shorter than this. */
  targetDurationMs?: number;
  /** After a throw, reruns the batch in halves, so that only the culprits fail. Default: false. */
  isolateFailures?: boolean;
}

type Defaulted = 'maxSize' | 'maxWaitMs' | 'maxConcurrent' | 'isolateFailures';

export type BatchSettings<Input> = BatchOptions<Input> &
  Required<Pick<BatchOptions<Input>, Defaulted>>;

/** Node.js fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

const COUNT: Rule = [
  'a whole number, 1 or more',
  (value) => Number.isSafeInteger(value) && (value as number) >= 1,
];

const RULES: Record<keyof BatchOptions, Rule> = {
  maxSize: COUNT,
  sizeOf: ['a function of one input', (value) => typeof value === 'function'],
  maxWaitMs: [
    `a number of milliseconds, from 0 to ${LONGEST_TIMER_MS}`,
    (value) => typeof value === 'number' && value >= 0 && value <= LONGEST_TIMER_MS,
  ],
  maxConcurrent: COUNT,
  targetDurationMs: [
    'a number of milliseconds above 0',
    (value) => typeof value === 'number' && value > 0,
  ],
  isolateFailures: ['true or false', (value) => typeof value === 'boolean'],
};

/** Refuses what is wrong or unknown, and fills in the defaults. */
export function resolveBatchOptions<Input>(options: BatchOptions<Input>): BatchSettings<Input> {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(RULES, name)) {
      const known = Object.keys(RULES).join(', ');
      throw new TypeError(`batch() has no option "${name}". Its options are ${known}.`);
    }
    const [expected, accepts] = RULES[name as keyof BatchOptions];
    if (value !== undefined && !accepts(value)) {
      throw new TypeError(`batch() option ${name} must be ${expected}, not ${inspect(value)}.`);
    }
  }
  const { maxSize = 32, maxWaitMs = 0, maxConcurrent = 1, isolateFailures = false } = options;
  return { ...options, maxSize, maxWaitMs, maxConcurrent, isolateFailures };
}
