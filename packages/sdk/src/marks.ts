// How the SDK labels what it makes, for the replica to find. The symbols are global, because a
// CommonJS application loads a second copy of this module.
import type { ErrorTemplates } from '@troupe/protocol/call/error-templates';
import type { InputLimits } from '@troupe/protocol/call/input-stream';
import type { JobOptions } from '@troupe/protocol/jobs/settings';
import type { DeploymentOptions } from './deployment.js';
import type { Schema } from './schema.js';

export interface ApiMark {
  input?: Schema | undefined;
  output?: Schema | undefined;
  description?: string | undefined;
  /** Set where `input` is an `io.stream()`. */
  inputStream?: StreamMark | undefined;
  /** The function that was wrapped. It validates nothing. */
  handler: (...args: never[]) => unknown;
}

export interface StreamMark extends InputLimits {
  item: Schema | undefined;
}

export interface BatchMark {
  maxSize: number;
  /** False where `sizeOf` makes the size something other than a count of requests. */
  countsRequests: boolean;
}

export interface JobMark {
  options: JobOptions;
  handler: (...args: never[]) => unknown;
}

export interface BindingMark {
  target: object;
  options: DeploymentOptions;
  args: readonly unknown[];
}

interface Marks {
  api: ApiMark;
  stream: StreamMark;
  batch: BatchMark;
  job: JobMark;
  binding: BindingMark;
  /** A deployment that is not yet bound. */
  deployment: true;
  /** A `fetch` that has a form of its own for errors. */
  errors: ErrorTemplates;
}

const SYMBOLS: Record<keyof Marks, symbol> = {
  api: Symbol.for('troupe.api'),
  stream: Symbol.for('troupe.stream'),
  batch: Symbol.for('troupe.batch'),
  job: Symbol.for('troupe.job'),
  binding: Symbol.for('troupe.binding'),
  deployment: Symbol.for('troupe.deployment'),
  errors: Symbol.for('troupe.errors'),
};

export function mark<Target extends object, Kind extends keyof Marks>(
  target: Target,
  kind: Kind,
  value: Marks[Kind],
): Target {
  return Object.defineProperty(target, SYMBOLS[kind], { value });
}

export function markOf<Kind extends keyof Marks>(
  target: unknown,
  kind: Kind,
): Marks[Kind] | undefined {
  if (Object(target) !== target) return undefined;
  return Reflect.get(target as object, SYMBOLS[kind]);
}
