import pMap from 'p-map';

const CONCURRENCY = 8;

/**
 * Maps a few items at a time, in order. After a failure it starts no more, and rejects only once
 * the work under way has ended, so that the caller can safely remove what that work was writing.
 */
export async function inParallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const started: Promise<Result>[] = [];
  const start = (item: Item, index: number): Promise<Result> => {
    started[index] = work(item);
    return started[index];
  };
  try {
    return await pMap(items, start, { concurrency: CONCURRENCY });
  } finally {
    await Promise.allSettled(started);
  }
}
