import { inspect, types } from 'node:util';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { mark } from '../marks.js';
import { currentScope } from '../scope.js';
import { Batcher } from './batcher.js';
import { Item } from './item.js';
import { type BatchOptions, type BatchSettings, resolveBatchOptions } from './options.js';
import type { BatchJob } from './run.js';
import type { BatchTask } from './task.js';

export type { BatchOptions, BatchTask };

/**
 * Turns a function of many inputs into a function of one. Calls that arrive together, or while
 * `run` is busy, share one run. It may be sync or async, and returns one output per input, in order.
 */
export function batch<Input, Output, This = unknown>(
  options: BatchOptions<Input>,
  run: (
    this: This,
    inputs: Input[],
    tasks: BatchTask[],
  ) => ArrayLike<Output> | PromiseLike<ArrayLike<Output>>,
): (input: Input) => Promise<Awaited<Output>> {
  if (typeof options !== 'object' || options === null || typeof run !== 'function') {
    throw new TypeError('batch() takes options and a function: batch({}, (inputs) => outputs).');
  }
  if (types.isGeneratorFunction(run)) {
    throw new TypeError('A batch function cannot be a generator. Return an array of outputs.');
  }
  const settings = resolveBatchOptions(options);
  const batcher = new Batcher(settings, batched, run as BatchJob<Input>['run']);
  let receiver: unknown;

  function batched(this: unknown, input: Input): Promise<Awaited<Output>> {
    // `texts.map(this.score)` passes no `this`, and belongs with the calls that do.
    receiver = this ?? receiver;
    try {
      const item = new Item(input, measure(input, settings), receiver, currentScope());
      batcher.add(item);
      return item.outcome as Promise<Awaited<Output>>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  return mark(batched, 'batch', { maxSize: settings.maxSize, countsRequests: !settings.sizeOf });
}

function measure<Input>(input: Input, { sizeOf, maxSize }: BatchSettings<Input>): number {
  const size = sizeOf ? sizeOf(input) : 1;
  if (typeof size !== 'number' || !(size >= 0)) {
    throw new TypeError(`sizeOf must return a number, 0 or more, not ${inspect(size)}.`);
  }
  if (size > maxSize) {
    throw new ServeError(
      413,
      `The input has a size of ${size}, and a batch holds at most ${maxSize}. Send it in parts.`,
    );
  }
  return size;
}
