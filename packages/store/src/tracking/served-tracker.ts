// A `Tracker` over the link of a served store. A tracked read is a `get` with one more field, so a
// controller that is too old to track still gives the value.
import type { Tracker } from './tracker.js';

export type TrackingOperation =
  { kind: 'get'; key: string; track?: boolean } | { kind: 'forget'; key: string };

/** `result` is true if the key is now tracked. */
type Outcome = { result?: unknown; value?: Uint8Array | undefined };

/** The serving end, for one link. */
export class TrackingSession {
  #tracker: Promise<Tracker> | undefined;

  constructor(private readonly open: () => Promise<Tracker>) {}

  async perform({ kind, key }: TrackingOperation): Promise<Outcome> {
    this.#tracker ??= this.open();
    const tracker = await this.#tracker;
    if (kind === 'forget') {
      tracker.forget(key);
      return {};
    }
    const { value, isTracked } = await tracker.read(key);
    return { result: isTracked, value };
  }

  close(): void {
    this.#tracker?.then((tracker) => tracker.close()).catch(() => {});
  }
}

/** The asking end. It has a link to itself, and the server forgets its keys when that closes. */
export function servedTracker(
  ask: (operation: TrackingOperation) => Promise<Outcome>,
  close: () => void,
): Tracker {
  let serverTracks = false;
  return {
    async read(key) {
      const { result, value } = await ask({ kind: 'get', key, track: true });
      serverTracks = result === true;
      return { value, isTracked: serverTracks };
    },
    forget(key) {
      if (serverTracks) ask({ kind: 'forget', key }).catch(() => {});
    },
    close,
  };
}
