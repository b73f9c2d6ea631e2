import type { OnStale, Tracker } from './tracker.js';

/** The trackers of an lmdb store. Its one process makes every change, and so sees them all. */
export class LmdbTrackers {
  /** For each open tracker, the keys that it is owed a notice for. */
  readonly #owed = new Map<Set<string>, OnStale>();
  readonly #written: string[] = [];

  constructor(private readonly get: (key: string) => Promise<Uint8Array | undefined>) {}

  open(onStale: OnStale): Tracker {
    const keys = new Set<string>();
    this.#owed.set(keys, onStale);
    return {
      read: async (key) => {
        keys.add(key);
        return { value: await this.get(key), isTracked: true };
      },
      forget: (key) => void keys.delete(key),
      close: () => void this.#owed.delete(keys),
    };
  }

  /** Even a key that nobody tracks is noted: its old value can still be read until the commit. */
  noteWrite(key: Buffer): void {
    if (this.#owed.size > 0) this.#written.push(key.toString());
  }

  /** Call it when a transaction has ended, so that a read that follows a notice sees the change. */
  announce(): void {
    for (const key of this.#written.splice(0)) {
      for (const [keys, onStale] of this.#owed) if (keys.delete(key)) onStale(key);
    }
  }
}
