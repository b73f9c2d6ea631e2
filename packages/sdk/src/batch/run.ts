import { isTensor } from '@troupe/protocol/codec/tensor';
import { currentScope } from '../scope.js';
import { hostOf } from './host.js';
import { type Item, totalSize } from './item.js';
import type { BatchTiming } from './learned-size.js';
import { type BatchTask, Task } from './task.js';

export interface BatchJob<Input> {
  /** What `batch()` returned, by which the replica knows the method's name. */
  batched: object;
  run: (this: unknown, inputs: Input[], tasks: BatchTask[]) => unknown;
  isolateFailures: boolean;
  onTiming(timing: BatchTiming): void;
}

/** A bug in the batch function, which no one input is to blame for. */
class WrongOutputsError extends TypeError {}

/** Runs a sealed batch, and gives each of its items an outcome. It never rejects. */
export async function runBatch<Input>(job: BatchJob<Input>, items: Item<Input>[]): Promise<void> {
  const sealedAt = performance.now();

  const runOrSplit = async (part: Item<Input>[]): Promise<void> => {
    const requests = part.flatMap(({ scope, arrivedAt }) =>
      scope ? { scope, waitedMs: sealedAt - arrivedAt } : [],
    );
    const shouldSplit = (error: unknown): boolean =>
      job.isolateFailures && part.length > 1 && !(error instanceof WrongOutputsError);
    const work = (): Promise<void> =>
      runOnce(job, part).catch((error) => {
        if (part === items && part.length > 1) logSharedFailure(part, error, shouldSplit(error));
        throw error;
      });
    try {
      await hostOf(part).runBatch(job.batched, requests, totalSize(part), work);
    } catch (error) {
      if (shouldSplit(error)) await rerunInHalves(part.filter((item) => !item.settled));
      else for (const item of part) item.fail(error);
    }
  };

  const rerunInHalves = async (part: Item<Input>[]): Promise<void> => {
    const middle = Math.ceil(part.length / 2);
    for (const half of [part.slice(0, middle), part.slice(middle)]) {
      // The answers found so far leave before the function can block the event loop again.
      await new Promise<void>((resolve) => hostOf(half).whenSettled(resolve));
      const wanted = half.filter((item) => item.confirmWanted());
      if (wanted.length > 0) await runOrSplit(wanted);
    }
  };

  await runOrSplit(items);
}

async function runOnce<Input>(job: BatchJob<Input>, items: Item<Input>[]): Promise<void> {
  const state = { ended: false };
  const inputs = items.map((item) => item.input);
  const tasks = items.map((item) => new Task(item, state));
  const startedAt = performance.now();
  try {
    const outputs = await job.run.call(items[0]?.receiver, inputs, tasks);
    // `inputs.map(async ...)` gives promises: the batch is not over until each of them is.
    if (Array.isArray(outputs) && outputs.some(isThenable)) await Promise.allSettled(outputs);
    const durationMs = performance.now() - startedAt;
    assertOneEach(outputs, items.length);
    for (const [index, item] of items.entries()) item.succeed(outputs[index]);
    job.onTiming({ size: totalSize(items), inputCount: items.length, durationMs });
  } finally {
    state.ended = true;
  }
}

function isThenable(value: unknown): boolean {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** A typed array counts, since that is what a model returns. */
function assertOneEach(outputs: unknown, count: number): asserts outputs is ArrayLike<unknown> {
  const isList = Array.isArray(outputs) || (ArrayBuffer.isView(outputs) && 'length' in outputs);
  if (isList && outputs.length === count) return;
  const kind = isTensor(outputs)
    ? 'one tensor: from Python, return array.tolist() or list(array)'
    : outputs === null
      ? 'null'
      : typeof outputs;
  throw new WrongOutputsError(
    `The batch function must return an array of ${count}: one output for each input, discarded ` +
      `ones too. It returned ${isList ? `an array of ${outputs.length}` : kind}.`,
  );
}

/** Each request logs its own failure. This line ties them together, for finding the culprit. */
function logSharedFailure(items: Item<unknown>[], error: unknown, willRerun: boolean): void {
  const failed = `A batch of ${items.length} requests failed`;
  const requestIds = items.map((item) => item.scope?.requestId);
  const log = currentScope()?.context.log;
  // If every half succeeds, as when memory ran out, this is the only record of the error.
  if (willRerun) log?.warn(`${failed}, and runs again in halves`, { requestIds, error });
  else log?.warn(failed, { requestIds });
}
