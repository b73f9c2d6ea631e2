import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { type Database, open, type RootDatabase } from 'lmdb';
import { type Claim, type LockResult, type Store, StoreUnavailable } from '../store.js';

type Value = Uint8Array | undefined;
type Lock = [token: string, takenAt: number, ttlMs: number];

const COMMIT_OPTIONS = {
  // A commit is on disk before anyone can read it, so a power cut takes back nothing that was seen.
  overlappingSync: false,
  // Its batches have a promise of their own, which nothing can catch: a full disk would be a crash.
  eventTurnBatching: false,
};

/** The distance counts both ways, so that a clock set back cannot make a lock last for hours. */
function isLive([, takenAt, ttlMs]: Lock): boolean {
  return Math.abs(Date.now() - takenAt) < ttlMs;
}

export async function openLmdbStore(settings: {
  stateDir: string;
  cluster: string;
}): Promise<Store> {
  const folder = join(settings.stateDir, 'store');
  const path = join(folder, `${encodeURIComponent(settings.cluster)}.mdb`);
  try {
    // Releases hold `env` values, so the folder is for its owner alone.
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const store = new LmdbStore(open({ path, noSubdir: true, ...COMMIT_OPTIONS }), path);
    await store.dropExpiredLocks();
    return store;
  } catch (error) {
    throw new OperatorError(
      `Cannot open the store at ${path}: ${messageOf(error)}. Mend that, or pass --state-dir.`,
    );
  }
}

/**
 * Locks live in the file beside the values, so they hold between processes. That costs a flush for
 * each change of a lock too, but all the changes that are waiting share one transaction.
 */
class LmdbStore implements Store {
  readonly #values: Database<Uint8Array, Buffer>;
  readonly #locks: Database<Lock, Buffer>;
  #closed = false;

  constructor(
    private readonly root: RootDatabase,
    private readonly path: string,
  ) {
    this.#values = root.openDB('values', { keyEncoding: 'binary', encoding: 'binary' });
    this.#locks = root.openDB('locks', { keyEncoding: 'binary', encoding: 'json' });
  }

  async get(key: string): Promise<Value> {
    this.#refreshView();
    return this.#values.get(Buffer.from(key));
  }

  async keys(prefix: string): Promise<string[]> {
    this.#refreshView();
    const start = Buffer.from(prefix);
    // No UTF-8 text has the byte 0xff.
    const range = prefix ? { start, end: Buffer.concat([start, Buffer.of(0xff)]) } : {};
    return Array.from(this.#values.getKeys(range), String);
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
      this.#locks.putSync(id, [token, Date.now(), ttlMs]);
      return { holder: token, value: this.#values.get(id) };
    });
  }

  unlock({ key, token }: Claim, change?: { value: Value }): Promise<boolean> {
    const id = Buffer.from(key);
    return this.#commit(() => {
      if (this.#holderOf(id) !== token) return false;
      if (change) this.#set(id, change.value);
      this.#locks.removeSync(id);
      return true;
    });
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.root.close();
  }

  /** A killed holder never unlocks. */
  async dropExpiredLocks(): Promise<void> {
    await this.#commit(() => {
      const expired = [...this.#locks.getRange()].filter(({ value }) => !isLive(value));
      for (const { key } of expired) this.#locks.removeSync(key);
    });
  }

  #holderOf(id: Buffer): string | undefined {
    const lock = this.#locks.get(id);
    return lock && isLive(lock) ? lock[0] : undefined;
  }

  #set(id: Buffer, value: Value): void {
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
      return await this.root.transaction(change);
    } catch (error) {
      // lmdb gives the cause of a failed commit as a second promise, which must not go unhandled.
      const { commitError } = error as { commitError?: Promise<never> };
      const cause = (await commitError?.catch((reason: unknown) => reason)) ?? error;
      const advice = commitError ? ' Is its disk full?' : '';
      throw new StoreUnavailable(
        `Cannot write to ${this.path}: ${messageOf(cause)}.${advice}`,
        true,
      );
    }
  }
}
