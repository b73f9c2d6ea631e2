import { ServeError } from '@troupe/shared/errors/serve-error';
import type { ByteBudget } from './byte-budget.js';
import { sendTimedOut } from './stalls.js';

/** The limit on connections bounds replies this small, so errors can always be sent. */
const UNCOUNTED_BYTES = 4096;
/** A reader that has paused for less than this is not cut off to make room. */
const MIN_STALL_MS = 1000;

/** An HTTP connection or a gRPC call: what takes replies, and can be cut off for not doing so. */
export interface Reader {
  /** How long it has had bytes to take, and taken none. */
  readonly stalledMs: number;
  cut(error: ServeError): void;
}

/** Bounds the replies that one proxy has received from replicas and clients have not yet taken. */
export class ReplyBudget {
  readonly #held = new Map<Reader, number>();

  constructor(private readonly budget: ByteBudget) {}

  /** Makes room, if need be, by cutting off other readers: those stalled for longest go first. */
  hold(reader: Reader, bytes: number): ServeError | undefined {
    if (bytes <= UNCOUNTED_BYTES) return undefined;
    const held = this.#held.get(reader) ?? 0;
    // One connection that pipelines must not fill the budget for everyone.
    if (held > 0 && held + bytes > this.budget.limitBytes / 2) return replyDropped();
    while (!this.budget.take(bytes, bytes)) {
      const stalled = this.#longestStalled(reader);
      if (!stalled) return replyDropped();
      this.releaseAll(stalled);
      stalled.cut(sendTimedOut(stalled.stalledMs));
    }
    this.#held.set(reader, held + bytes);
    return undefined;
  }

  /** Undoes one `hold` of the same size. */
  release(reader: Reader, bytes: number): void {
    const held = bytes > UNCOUNTED_BYTES && this.#held.get(reader);
    if (!held) return;
    this.budget.release(bytes);
    if (held === bytes) this.#held.delete(reader);
    else this.#held.set(reader, held - bytes);
  }

  releaseAll(reader: Reader): void {
    this.release(reader, this.#held.get(reader) ?? 0);
  }

  #longestStalled(except: Reader): Reader | undefined {
    let longest: Reader | undefined;
    for (const reader of this.#held.keys()) {
      if (reader === except || reader.stalledMs < MIN_STALL_MS) continue;
      if (!longest || reader.stalledMs > longest.stalledMs) longest = reader;
    }
    return longest;
  }
}

/** Not a 503, which tells a client that the call did not run. */
export function replyDropped(): ServeError {
  const message =
    'The call ran, but its reply was dropped: the proxy is holding too many replies that ' +
    'clients have not read.';
  return new ServeError(502, message, { code: 'reply_dropped' });
}
