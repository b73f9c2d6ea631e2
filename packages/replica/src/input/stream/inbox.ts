import type { InputForm } from '@troupe/protocol/call/input-stream';
import { chunkCost, Say, STREAM_WINDOW } from '@troupe/protocol/call/messages';
import { collectStreamed } from '@troupe/shared/process/collect-streamed';
import type { Invocation } from '../../calls/invocation.js';

/** An upload runs further ahead than other streams, so that its proxy seldom waits for credit. */
const BODY_WINDOW = 4 * STREAM_WINDOW;
/** An upload's pieces share frames, and copying each out costs a quarter of its speed. */
const PIECES_TO_A_FRAME = 20;

/** What one message brought: an item, or any part of a body. */
export interface Piece {
  bytes: Uint8Array;
  isText: boolean;
}

/** Gives `undefined` at a clean end, and only then. */
export type Take<Value> = () => Promise<Value | undefined>;

interface Reader {
  resolve(piece: Piece | undefined): void;
  reject(error: unknown): void;
}

/** A view of `bytes`, or a copy if they would keep a far larger frame in memory. */
export function fitToKeep(bytes: Uint8Array): Uint8Array {
  const { buffer, byteOffset, length } = bytes;
  const isSmall = length * PIECES_TO_A_FRAME < buffer.byteLength;
  return isSmall ? new Uint8Array(bytes) : new Uint8Array(buffer, byteOffset, length);
}

/** Holds what has arrived of one input stream. Taking from it is what gives the sender credit. */
export class Inbox {
  /** Set by `break`. */
  failure: Error | undefined = undefined;
  readonly #pieces: Piece[] = [];
  readonly #readers: Reader[] = [];
  #ending: 'clean' | Error | undefined;
  readonly #window: number;
  #ungranted: number;
  #senderStopped = false;

  constructor(
    private readonly invocation: Pick<Invocation, 'id' | 'session'>,
    readonly place: number,
    readonly form: InputForm,
  ) {
    this.#window = form === 'body' ? BODY_WINDOW : STREAM_WINDOW;
    // The sender begins with the usual window, and gets the rest with the first grant.
    this.#ungranted = this.#window - STREAM_WINDOW;
  }

  push(bytes: Uint8Array, isText: boolean): void {
    collectStreamed(bytes.length);
    if (this.#ending) return;
    const reader = this.#readers.shift();
    if (reader) reader.resolve(this.#taken({ bytes, isText }));
    else this.#pieces.push({ bytes: fitToKeep(bytes), isText });
  }

  /** The sender has no more. What came before its `error` is still delivered. */
  end(error?: Error): void {
    this.#ending ??= error ?? 'clean';
    if (this.#pieces.length === 0) this.stopSender();
    this.#answerReaders();
  }

  /** From now on every read throws, whatever had arrived. */
  break(error: Error): void {
    this.failure ??= error;
    this.#ending = this.failure;
    this.#senderStopped = true;
    this.#pieces.length = 0;
    this.#answerReaders();
  }

  readonly take: Take<Piece> = () => {
    const piece = this.#pieces.shift();
    if (piece) return Promise.resolve(this.#taken(piece));
    const ending = this.#ending;
    if (!ending) return new Promise((resolve, reject) => this.#readers.push({ resolve, reject }));
    this.stopSender();
    return ending === 'clean' ? Promise.resolve(undefined) : Promise.reject(ending);
  };

  /** Also shows the router that the handler is getting on, so it may be for nothing. */
  grant(): void {
    const { id, session } = this.invocation;
    session.link.send([Say.inputCredit, id, this.place, this.#ungranted]);
    this.#ungranted = 0;
  }

  stopSender(): void {
    if (this.#senderStopped) return;
    this.#senderStopped = true;
    const { id, session } = this.invocation;
    session.link.send([Say.inputStop, id, this.place]);
  }

  #taken(piece: Piece): Piece {
    this.#ungranted += chunkCost(piece.bytes);
    if (this.#ungranted >= this.#window / 2) this.grant();
    return piece;
  }

  #answerReaders(): void {
    for (const { resolve, reject } of this.#readers.splice(0)) this.take().then(resolve, reject);
  }
}
