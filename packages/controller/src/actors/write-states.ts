// Changes actors' state from outside, as a call does: under the key's lock. Nobody has to tell the
// replicas, because each call compares the stored bytes with those that its instance has seen.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { turnstileKey } from '@troupe/protocol/codec/actor-state';
import type { Claim, LockResult, Store } from '@troupe/store/store';
import pMap from 'p-map';
import type { WriteOutcome } from './messages.js';

/** These share a flush to disk. Each lock brings its key's old state into memory. */
const WRITES_AT_ONCE = 64;
/** How long one request waits for running calls. The command then asks again. */
const PATIENCE_MS = 3000;
const PAUSE_MS = 20;
const LOCK_TTL_MS = 10_000;
const TURNSTILE_TTL_MS = 1000;
/** A holder that is no replica has died, or is another write like this, which takes far less. */
const TAKE_OVER_AFTER_MS = 1000;

export interface Write {
  key: string;
  value: Uint8Array | undefined;
  overwrite: boolean;
}

interface Batch {
  store: Store;
  token: string;
  giveUpAt: number;
  isReplica(id: string): boolean;
}

/** Each write is atomic. If the store fails, some may have been made and others not. */
export function writeStates(
  store: Store,
  writes: readonly Write[],
  isReplica: Batch['isReplica'],
): Promise<WriteOutcome[]> {
  const [id, giveUpAt] = [randomUUID(), performance.now() + PATIENCE_MS];
  return pMap(
    writes,
    (write, index) => writeOne({ store, token: `${id}:${index}`, giveUpAt, isReplica }, write),
    { concurrency: WRITES_AT_ONCE },
  );
}

async function writeOne(batch: Batch, { key, value, overwrite }: Write): Promise<WriteOutcome> {
  const { store, token } = batch;
  const claim = { key, token };
  try {
    const first = await store.lock(claim, LOCK_TTL_MS);
    const lock = first.holder === token ? first : await waitForLock(batch, claim, first.holder);
    if (!lock) return 'busy';
    // The same bytes are no conflict, so a request whose answer was lost can be sent again.
    if (!overwrite && lock.value && !(value && Buffer.compare(lock.value, value) === 0)) {
      await store.unlock(claim);
      return 'exists';
    }
    // A replica takes over a lock that is not another replica's, once it has waited a little.
    return (await store.unlock(claim, { value })) ? 'written' : 'busy';
  } catch (error) {
    await store.unlock(claim).catch(() => {});
    throw error;
  }
}

/** A replica whose calls follow one another without a gap gives way to the turnstile's holder. */
async function waitForLock(
  { store, token, giveUpAt, isReplica }: Batch,
  claim: Claim,
  firstHolder: string,
): Promise<LockResult | undefined> {
  const turnstile = { key: turnstileKey(claim.key), token };
  let [holder, heldSince] = [firstHolder, performance.now()];
  try {
    for (; performance.now() < giveUpAt; await sleep(PAUSE_MS)) {
      if ((await store.lock(turnstile, TURNSTILE_TTL_MS)).holder !== token) continue;
      const isGone =
        performance.now() - heldSince > TAKE_OVER_AFTER_MS &&
        !isReplica(holder.slice(0, holder.lastIndexOf(':')));
      const lock = await store.lock(claim, LOCK_TTL_MS, isGone ? holder : undefined);
      if (lock.holder === token) return lock;
      if (lock.holder !== holder) [holder, heldSince] = [lock.holder, performance.now()];
    }
    return undefined;
  } finally {
    store.unlock(turnstile).catch(() => {});
  }
}
