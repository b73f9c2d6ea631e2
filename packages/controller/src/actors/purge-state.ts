import { actorStatePrefix } from '@troupe/protocol/codec/actor-state';
import { pagesOf } from '@troupe/store/pages';
import type { Vault } from '../desired/records.js';

/** Removes the state of all of an application's actors. Its replicas must have gone. */
export async function purgeState({ store, fence }: Vault, application: string): Promise<void> {
  for await (const keys of pagesOf(store, actorStatePrefix(application))) {
    const done = await Promise.all(keys.map((key) => store.write(key, undefined, fence)));
    if (done.includes(false)) throw new Error('The lease was lost.');
  }
}
