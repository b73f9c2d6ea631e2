import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { JobStore } from './jobs/job-store.js';
import type { OnStale, Tracker } from './tracking/tracker.js';

/** A claim on one key's lock. The token tells this holder from every other. */
export interface Claim {
  key: string;
  token: string;
}

export interface LockResult {
  /** The token that now holds the lock: the claim's own, if it was granted. */
  holder: string;
  /** The key's value at that moment. Given only with the lock. */
  value: Uint8Array | undefined;
}

export interface KeyPage {
  /** About `KEYS_PER_PAGE` at most. A page may be empty and still not be the last. */
  keys: string[];
  /** Asks for the next page, from any process. The last page has none. */
  cursor?: string | undefined;
}

export const KEYS_PER_PAGE = 1000;

/**
 * Durable bytes by key, with locks that fence. Each operation is atomic, and a write has reached
 * the store's disk, as far as its settings allow, when its promise resolves. While the store cannot
 * be reached, operations reject promptly with `StoreUnavailable`; none is queued or sent twice.
 */
export interface Store {
  /**
   * A sentence with the cause, while Redis is down or full, or lmdb cannot commit. It is as fresh as
   * the last change that was tried, so renewing a lock keeps it current. It holds no secret.
   */
  readonly fault?: string | undefined;
  get(key: string): Promise<Uint8Array | undefined>;
  /** Every key that starts with `prefix`, in no set order. */
  keys(prefix: string): Promise<string[]>;
  /**
   * As `keys`, a page at a time. The pages hold every key that is there from the first to the last.
   * If keys are deleted meanwhile, Redis may repeat a few of those that it gave most recently.
   */
  page(prefix: string, cursor?: string): Promise<KeyPage>;
  /** Sets a key, or deletes it for `undefined`. False, with no change, if `fence` is not held. */
  write(key: string, value: Uint8Array | undefined, fence?: Claim): Promise<boolean>;
  /**
   * Takes or renews a lock for `ttlMs`, which is held to between 1 ms and a year, if the lock is
   * free, expired, ours, or held by `stealFrom`.
   */
  lock(claim: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult>;
  /**
   * Sets or deletes the locked key, and keeps the lock. False, with no change, if it is not held.
   * A full store may refuse it, as it may an `unlock`, and unlike a fenced `write`.
   */
  save(claim: Claim, value: Uint8Array | undefined): Promise<boolean>;
  /** Applies `change` to the locked key and frees it. False, with no change, if it is not held. */
  unlock(claim: Claim, change?: { value: Uint8Array | undefined }): Promise<boolean>;
  /** Loads and prepares what jobs need. Nothing else makes the store send a command for them. */
  jobs(): Promise<JobStore>;
  /** For watching values. Nothing else makes the store track any. Close it before the store. */
  tracker(onStale: OnStale): Promise<Tracker>;
  close(): Promise<void>;
}

export class StoreUnavailable extends OperatorError {
  constructor(
    message: string,
    /** The operation was sent and not answered, so it may have taken effect. */
    readonly maybeApplied: boolean,
  ) {
    super(message);
  }
}

/** The store has no room for a value. It still serves reads, locks and deletions. */
export class StoreFull extends StoreUnavailable {
  constructor(message: string) {
    super(message, false);
  }
}
