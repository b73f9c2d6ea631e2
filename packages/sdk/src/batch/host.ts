import type { BatchHost } from '../scope.js';
import type { Call } from './call.js';

/** Lets a batched function work in a user's unit test, where there is no replica. */
const STANDALONE: BatchHost = {
  whenSettled: (callback) => void setImmediate(callback),
  runBatch: async <Result>(
    _batched: object,
    _members: unknown,
    _size: number,
    work: () => Result,
  ): Promise<Awaited<Result>> => await work(),
};

export function hostOf(calls: readonly Call<unknown>[]): BatchHost {
  return calls.find((call) => call.scope)?.scope?.batchHost ?? STANDALONE;
}
