import { chunkCost, type InputMessage, Say, STREAM_WINDOW } from '@troupe/protocol/call/messages';
import { toWireError } from '@troupe/protocol/call/wire-error';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { collectStreamed } from '@troupe/shared/process/collect-streamed';
import type { Call } from '../call.js';

/** Where a call's input comes from: a request's body, a socket, or a handle's argument. */
export interface InputSource {
  /** Middleware has passed the call and its handler is starting. Write nothing before this. */
  start(): void;
  /** There is credit again, after `write` gave false. */
  resume(): void;
  /** The handler has taken more of what was written. */
  wasRead?(): void;
  /**
   * No more is wanted: the handler has left its loop or read to the end, or the call is over. It
   * comes once, and perhaps with no `start`.
   */
  stop(): void;
}

/** The sending half of one input stream. */
export class InputWriter {
  /** Set when the stream is given to a call. */
  call: Call | undefined = undefined;
  #state: 'new' | 'open' | 'ended' | 'stopped' = 'new';
  #credit = STREAM_WINDOW;

  constructor(
    private readonly source: InputSource,
    /** The stream's place in the argument list. */
    readonly place = 0,
  ) {}

  /**
   * Sends an item, without copying it. False asks the source to pause until `resume`, though what it
   * has read already may still follow. Items that are no longer wanted are dropped.
   */
  write(bytes: Uint8Array, isText = false): boolean {
    collectStreamed(bytes.length);
    const seat = this.#state === 'open' && this.call?.seat;
    if (!seat) return true;
    seat.connection.tell([Say.item, seat.id, this.place, isText], bytes);
    this.call?.inputProgressed();
    this.#credit -= chunkCost(bytes);
    return this.#credit > 0;
  }

  end(): void {
    this.#end(undefined);
  }

  /** The handler gets the items that were written, and then this error. */
  fail(error: ServeError | RemoteError): void {
    this.#end(encodeFailure(error));
  }

  // The rest is for the call's router.

  start(): void {
    if (this.#state !== 'new') return;
    this.#state = 'open';
    this.source.start();
  }

  hear(message: InputMessage): void {
    if (message[0] === Say.inputStop) this.stop();
    else if (message[0] === Say.inputCredit) {
      this.source.wasRead?.();
      const wasPaused = this.#credit <= 0;
      this.#credit += message[3];
      if (wasPaused && this.#credit > 0 && this.#state === 'open') this.source.resume();
    }
  }

  stop(): void {
    if (this.#state === 'stopped') return;
    this.#state = 'stopped';
    this.source.stop();
  }

  #end(failure: Uint8Array | undefined): void {
    const seat = this.#state === 'open' && this.call?.seat;
    if (!seat) return;
    this.#state = 'ended';
    seat.connection.tell([Say.inputEnd, seat.id, this.place], failure);
    this.call?.inputProgressed();
  }
}

/** Details that cannot be encoded, or not at once, are left out. */
function encodeFailure(error: ServeError | RemoteError): Uint8Array {
  const wire = toWireError(error);
  try {
    const encoded = encodeValue(wire);
    if (!(encoded instanceof Promise)) return encoded;
    encoded.catch(() => {});
  } catch {}
  return encodeValue({ ...wire, details: undefined }) as Uint8Array;
}
