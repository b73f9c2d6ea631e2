import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { type Database, open, type RootDatabase } from 'lmdb';
import { Fault } from '../fault.js';
import type { JobStore } from '../jobs/job-store.js';
import {
  type Claim,
  KEYS_PER_PAGE,
  type KeyPage,
  type LockResult,
  type Store,
  StoreUnavailable,
} from '../store.js';
import type { LmdbTrackers } from '../tracking/lmdb-trackers.js';
import type { OnStale, Tracker } from '../tracking/tracker.js';
import { LmdbCommits } from './lmdb-commits.js';
import { findDamage } from './lmdb-file.js';
import { isLive, type Lock, newLock } from './lmdb-lock.js';

type Value = Uint8Array | undefined;

const COMMIT_OPTIONS = {
  // A commit is on disk before anyone can read it, so a power cut takes back nothing that was seen.
  overlappingSync: false,
  // With this on, lmdb makes a promise that nobody can catch, so a full disk would be a crash.
  eventTurnBatching: false,
};

export async function openLmdbStore(
  settings: { stateDir: string; cluster: string },
  log?: Logger,
): Promise<Store> {
  const folder = resolve(settings.stateDir, 'store');
  const path = resolve(folder, `${encodeURIComponent(settings.cluster)}.mdb`);
  let advice = 'Mend that, or pass --state-dir.';
  try {
    // Releases hold `env` values, so the folder is for its owner alone.
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const damage = await findDamage(path);
    if (damage) {
      advice = 'It is left as it is. Restore a backup, or move it away to start with no data.';
      throw new Error(damage);
    }
    const store = new LmdbStore(open({ path, noSubdir: true, ...COMMIT_OPTIONS }), path, log);
    await store.dropExpiredLocks();
    return store;
  } catch (error) {
    throw new OperatorError(`Cannot open the store at ${path}: ${messageOf(error)}. ${advice}`);
  }
}

/**
 * Locks live in the file beside the values, so they hold between processes. That costs a flush for
 * each change of a lock too, but all the changes that are waiting share one transaction.
 */
class LmdbStore implements Store {
  readonly #values: Database<Uint8Array, Buffer>;
  readonly #locks: Database<Lock, Buffer>;
  readonly #fault: Fault;
  readonly #commits: LmdbCommits;
  #jobs: Promise<JobStore> | undefined;
  #trackers: LmdbTrackers | undefined;
  #closed = false;

  constructor(
    private readonly root: RootDatabase,
    path: string,
    log: Logger | undefined,
  ) {
    this.#values = root.openDB('values', { keyEncoding: 'binary', encoding: 'binary' });
    this.#locks = root.openDB('locks', { keyEncoding: 'binary', encoding: 'json' });
    this.#fault = new Fault(`The store at ${path}`, log);
    this.#commits = new LmdbCommits(root, path, this.#fault);
  }

  get fault(): string | undefined {
    return this.#fault.cause;
  }

  async get(key: string): Promise<Value> {
    this.#refreshView();
    return this.#values.get(Buffer.from(key));
  }

  async keys(prefix: string): Promise<string[]> {
    return this.#list(prefix, prefix);
  }

  /** A cursor is what follows the prefix in the first key of its page. */
  async page(prefix: string, cursor = ''): Promise<KeyPage> {
    const keys = this.#list(prefix, prefix + cursor, KEYS_PER_PAGE + 1);
    const [next] = keys.splice(KEYS_PER_PAGE);
    return { keys, cursor: next?.slice(prefix.length) };
  }

  write(key: string, value: Value, fence?: Claim): Promise<boolean> {
    return this.#commit(() => {
      if (fence && this.#holderOf(Buffer.from(fence.key)) !== fence.token) return false;
      this.#set(Buffer.from(key), value);
      return true;
    });
  }

  lock({ key, token }: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const id = Buffer.from(key);
    return this.#commit(() => {
      const holder = this.#holderOf(id) ?? token;
      if (holder !== token && holder !== stealFrom) return { holder, value: undefined };
      this.#locks.putSync(id, newLock(token, ttlMs));
      return { holder: token, value: this.#values.get(id) };
    });
  }

  save(claim: Claim, value: Value): Promise<boolean> {
    return this.write(claim.key, value, claim);
  }

  unlock(claim: Claim, change?: { value: Value }): Promise<boolean> {
    return this.#commit(() => this.#unlock(claim, change));
  }

  jobs(): Promise<JobStore> {
    this.#jobs ??= import('./lmdb-jobs.js')
      .then(({ LmdbJobs }) => {
        this.#assertOpen();
        return new LmdbJobs({
          root: this.root,
          refreshView: () => this.#refreshView(),
          commit: (change) => this.#commit(change),
          unlock: (claim, change) => this.#unlock(claim, change),
        });
      })
      .catch((error: unknown) => {
        this.#jobs = undefined;
        throw new StoreUnavailable(`Cannot open the store's jobs: ${messageOf(error)}`, false);
      });
    return this.#jobs;
  }

  async tracker(onStale: OnStale): Promise<Tracker> {
    const { LmdbTrackers } = await import('../tracking/lmdb-trackers.js');
    this.#trackers ??= new LmdbTrackers((key) => this.get(key));
    const tracker = this.#trackers.open(onStale);
    // A write that is being flushed now was not noted, so no read may come before its end.
    await this.#commit(() => {}).catch(() => {});
    return tracker;
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#commits.drained();
    await this.root.close();
  }

  /** A holder that was killed never unlocks, so its locks would stay in the file for ever. */
  async dropExpiredLocks(): Promise<void> {
    await this.#commit(() => {
      const expired = [...this.#locks.getRange()].filter(({ value }) => !isLive(value));
      for (const { key } of expired) this.#locks.removeSync(key);
    });
  }

  #list(prefix: string, from: string, limit?: number): string[] {
    this.#refreshView();
    // No UTF-8 text has the byte 0xff.
    const end = Buffer.concat([Buffer.from(prefix), Buffer.of(0xff)]);
    const range = from ? { start: Buffer.from(from), end, limit } : { limit };
    return Array.from(this.#values.getKeys(range), String);
  }

  #unlock({ key, token }: Claim, change?: { value: Value }): boolean {
    const id = Buffer.from(key);
    if (this.#holderOf(id) !== token) return false;
    if (change) this.#set(id, change.value);
    this.#locks.removeSync(id);
    return true;
  }

  #holderOf(id: Buffer): string | undefined {
    const lock = this.#locks.get(id);
    return lock && isLive(lock) ? lock[0] : undefined;
  }

  #set(id: Buffer, value: Value): void {
    this.#trackers?.noteWrite(id);
    if (value === undefined) this.#values.removeSync(id);
    else this.#values.putSync(id, value);
  }

  #assertOpen(): void {
    if (this.#closed) throw new StoreUnavailable('The store is closed.', false);
  }

  /** lmdb keeps a read snapshot for a loop turn, which would hide another process's write. */
  #refreshView(): void {
    this.#assertOpen();
    this.root.resetReadTxn();
  }

  async #commit<Result>(change: () => Result): Promise<Result> {
    this.#assertOpen();
    try {
      return await this.#commits.add(change);
    } finally {
      this.#trackers?.announce();
    }
  }
}
