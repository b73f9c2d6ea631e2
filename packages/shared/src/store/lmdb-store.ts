import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, open, type RootDatabase } from 'lmdb';
import { messageOf, OperatorError } from '../failure.js';
import { type Claim, type LockResult, type Store, StoreUnavailable } from './store.js';

type Value = Uint8Array | undefined;
type Lock = [token: string, takenAt: number, ttlMs: number];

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
    const store = new LmdbStore(open({ path, noSubdir: true }), path);
    await store.dropExpiredLocks();
    return store;
  } catch (error) {
    throw new OperatorError(
      `Cannot open the store at ${path}: ${messageOf(error)}. Mend that, or pass --state-dir.`,
    );
  }
}

/**
 * Locks live in the file beside the values, so they hold between processes. lmdb runs the changes
 * of one loop turn in one transaction, and flushes it while the next is under way.
 */
class LmdbStore implements Store {
  readonly #values: Database<Uint8Array, Buffer>;
  readonly #locks: Database<Lock, Buffer>;
  /** By key, changes not yet on disk. Nobody is shown a value that a power cut could take back. */
  readonly #unflushed = new Map<string, Promise<unknown>>();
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
    const value = this.#values.get(Buffer.from(key));
    await this.#unflushed.get(key);
    return value;
  }

  async keys(prefix: string): Promise<string[]> {
    this.#refreshView();
    const start = Buffer.from(prefix);
    // No UTF-8 text has the byte 0xff.
    const range = prefix ? { start, end: Buffer.concat([start, Buffer.of(0xff)]) } : {};
    return Array.from(this.#values.getKeys(range), String);
  }

  write(key: string, value: Value, fence?: Claim): Promise<boolean> {
    return this.#commitDurably(key, () => {
      if (fence && this.#holderOf(Buffer.from(fence.key)) !== fence.token) return false;
      this.#set(Buffer.from(key), value);
      return true;
    });
  }

  /** It waits for no flush of its own: a power cut that loses the lock also ends its holder. */
  async lock({ key, token }: Claim, ttlMs: number, stealFrom?: string): Promise<LockResult> {
    const id = Buffer.from(key);
    let flushed: Promise<unknown> | undefined;
    const result = await this.#commit(() => {
      const holder = this.#holderOf(id) ?? token;
      if (holder !== token && holder !== stealFrom) return { holder, value: undefined };
      this.#locks.putSync(id, [token, Date.now(), ttlMs]);
      flushed = this.#unflushed.get(key);
      return { holder: token, value: this.#values.get(id) };
    });
    await flushed;
    return result;
  }

  unlock({ key, token }: Claim, change?: { value: Value }): Promise<boolean> {
    const id = Buffer.from(key);
    const release = (): boolean => {
      if (this.#holderOf(id) !== token) return false;
      if (change) this.#set(id, change.value);
      this.#locks.removeSync(id);
      return true;
    };
    return change ? this.#commitDurably(key, release) : this.#commit(release);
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
      throw new StoreUnavailable(`Cannot write to ${this.path}: ${messageOf(cause)}.`, true);
    }
  }

  async #commitDurably(key: string, change: () => boolean): Promise<boolean> {
    const durable = this.#commit(change).then(async (applied) => {
      await this.root.flushed;
      return applied;
    });
    this.#unflushed.set(key, durable);
    try {
      return await durable;
    } finally {
      if (this.#unflushed.get(key) === durable) this.#unflushed.delete(key);
    }
  }
}
