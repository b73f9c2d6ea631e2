import type { Readable } from 'node:stream';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Admission } from '../admission/admission.js';
import { joinPieces, Upload } from '../admission/upload.js';
import type { BodyBudget } from '../limits/body-budget.js';
import { inflateMessage, PREFIX_BYTES, unpinned } from './request-message.js';

/** Reads a call's messages one at a time, each as an `Upload`. The client waits in between. */
export class StreamedMessages {
  /** Read from the stream, and not yet taken. */
  #rest: Buffer | undefined;
  #upload: Upload | undefined;
  #interruption: ServeError | undefined;
  #wake: (() => void) | undefined;
  /** What the client has sent ahead of us, as it was counted at the last sweep. */
  #waitingBytes = 0;

  constructor(
    private readonly stream: Readable,
    private readonly encoding: string,
    private readonly bodies: BodyBudget,
  ) {
    for (const event of ['readable', 'end']) stream.on(event, () => this.#wake?.());
  }

  /** Waits for the first byte of a message. False if the client has finished instead. */
  async hasMore(): Promise<boolean> {
    for (;;) {
      if (this.#interruption) throw this.#interruption;
      this.#rest ??= this.stream.read() ?? undefined;
      if (this.#rest || this.stream.readableEnded) return this.#rest !== undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** After a rejection, no later message can be found. */
  async read(admission: Admission): Promise<Buffer> {
    const upload = new Upload(admission, 0);
    this.#upload = upload;
    let prefix = await this.#take(PREFIX_BYTES);
    while (prefix.length < PREFIX_BYTES) {
      prefix = Buffer.concat([prefix, await this.#take(PREFIX_BYTES - prefix.length)]);
    }
    upload.declaredBytes = prefix.readUInt32BE(1);
    let refusal = this.bodies.checkSize(upload.declaredBytes);
    while (!refusal && upload.receivedBytes < upload.declaredBytes) {
      refusal = upload.add(unpinned(await this.#take(upload.declaredBytes - upload.receivedBytes)));
    }
    this.#upload = undefined;
    if (refusal) throw refusal;
    const message = joinPieces(upload.pieces);
    return prefix[0] === 1 ? inflateMessage(admission, message, this.encoding) : message;
  }

  sweep(elapsedMs: number): void {
    if (this.#interruption) return;
    // HTTP/2 lets a client fill its window, whether we read or not.
    const waitingBytes = this.stream.readableLength + (this.#rest?.length ?? 0);
    this.bodies.release(this.#waitingBytes);
    const overflow = waitingBytes > 0 ? this.bodies.hold(waitingBytes) : undefined;
    this.#waitingBytes = overflow ? 0 : waitingBytes;
    const refusal = overflow ?? this.#upload?.checkPace(elapsedMs);
    if (refusal) this.interrupt(refusal);
  }

  /** Reading throws `error` from now on, and whatever else arrives is thrown away. */
  interrupt(error: ServeError): void {
    this.#interruption ??= error;
    this.#rest = this.#upload = undefined;
    this.bodies.release(this.#waitingBytes);
    this.#waitingBytes = 0;
    this.stream.removeAllListeners('readable').resume();
    this.#wake?.();
  }

  async #take(mostBytes: number): Promise<Buffer> {
    const rest = (await this.hasMore()) && this.#rest;
    if (!rest) throw new ServeError(400, 'The stream ends in the middle of a message.');
    this.#rest = rest.length > mostBytes ? rest.subarray(mostBytes) : undefined;
    return rest.subarray(0, mostBytes);
  }
}
