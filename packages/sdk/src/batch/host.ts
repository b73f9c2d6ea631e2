import type { BatchHost } from '../scope.js';
import type { Item } from './item.js';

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

export function hostOf(items: readonly Item<unknown>[]): BatchHost {
  return items.find((item) => item.scope)?.scope?.batchHost ?? STANDALONE;
}
