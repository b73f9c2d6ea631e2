/**
 * Told that a key's value may no longer be the one that was last read. With no key, that goes for
 * every key, as when a connection is lost.
 */
export type OnStale = (key?: string) => void;

export interface TrackedRead {
  value: Uint8Array | undefined;
  /** False if the store will not tell of a change, so that the reader has to ask again. */
  isTracked: boolean;
}

/**
 * Reads values, and learns from the store itself when they have changed, so writers do nothing for
 * it. Each read earns one notice, which may come before the read's own answer, or for no change.
 * A reader that has stalled therefore has at most one notice a key waiting for it.
 */
export interface Tracker {
  /** As `Store.get`. After a failure it can be called again. */
  read(key: string): Promise<TrackedRead>;
  /** The key's notice is no longer wanted. */
  forget(key: string): void;
  close(): void;
}
