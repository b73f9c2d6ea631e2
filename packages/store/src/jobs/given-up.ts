// A replica whose node was lost may live on and still reach the store. The controller frees whatever
// it claims, so it must claim no more. The store is the one way left to tell it so.
import type { Claim, Store } from '../store.js';

const KEY = 'jobs-given-up';

/** The ids of the latest replicas that the controller has given up on, oldest first. */
export async function readGivenUp(store: Store): Promise<string[]> {
  const value = await store.get(KEY);
  return value ? Buffer.from(value).toString().split(' ').filter(Boolean) : [];
}

/** False if the lease is lost. */
export function writeGivenUp(store: Store, ids: string[], lease?: Claim): Promise<boolean> {
  return store.write(KEY, Buffer.from(ids.join(' ')), lease);
}
