import type { Readable } from 'node:stream';
import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type Admission, ended } from '../admission/admission.js';
import { inflate } from '../admission/inflate.js';
import { joinPieces, Upload } from '../admission/upload.js';
import { bytesOf } from '../rpc/tensor-bytes.js';

/** Before each message: one byte that says whether it is compressed, and four for its length. */
export const PREFIX_BYTES = 5;
const ENCODINGS = ['gzip', 'deflate', 'identity'];
/** A piece is a view of all that the socket read with it, so a small one is worth a copy. */
const MAX_PINNED_RATIO = 8;

/** Reads the one message of a unary call, as an `Upload`. */
export class RequestMessage {
  #prefix = Buffer.alloc(0);
  /** Let go of at the end, so that the call does not keep its message in memory. */
  #reading: { upload: Upload; whole: Deferred<Uint8Array[]> } | undefined;

  constructor(private readonly admission: Admission) {}

  async read(stream: Readable, encoding: string): Promise<Buffer> {
    const message = joinPieces(await this.#receive(stream));
    return this.#prefix[0] === 1 ? inflateMessage(this.admission, message, encoding) : message;
  }

  sweep(elapsedMs: number): void {
    const late = this.#reading?.upload.checkPace(elapsedMs);
    if (late) this.#refuse(late);
  }

  #receive(stream: Readable): Promise<Uint8Array[]> {
    this.#reading = { upload: new Upload(this.admission, 0), whole: deferred() };
    this.admission.onClosed = () => this.#reading && this.#refuse(ended());
    stream.on('data', (data: Buffer) => {
      const refusal = this.#reading && this.#add(this.#reading.upload, data);
      if (refusal) this.#refuse(refusal);
    });
    stream.on('end', () => this.#complete()).resume();
    return this.#reading.whole.promise;
  }

  #add(upload: Upload, data: Buffer): ServeError | undefined {
    const missing = PREFIX_BYTES - this.#prefix.length;
    if (missing > 0) {
      this.#prefix = Buffer.concat([this.#prefix, data.subarray(0, missing)]);
      if (this.#prefix.length < PREFIX_BYTES) return undefined;
      upload.declaredBytes = this.#prefix.readUInt32BE(1);
      const oversized = this.admission.gateway.bodies.checkSize(upload.declaredBytes);
      if (oversized) return oversized;
    }
    const piece = data.subarray(missing);
    if (upload.receivedBytes + piece.length > upload.declaredBytes) {
      return unimplemented('The call has more than one request message.');
    }
    return upload.add(unpinned(piece));
  }

  #complete(): void {
    if (!this.#reading) return;
    const { upload, whole } = this.#reading;
    if (this.#prefix.length < PREFIX_BYTES || upload.receivedBytes < upload.declaredBytes) {
      this.#refuse(unimplemented('The call has no whole request message.'));
      return;
    }
    this.#reading = undefined;
    whole.resolve(upload.pieces);
  }

  #refuse(error: ServeError): void {
    this.#reading?.whole.reject(error);
    this.#reading = undefined;
  }
}

export async function inflateMessage(
  admission: Admission,
  message: Buffer,
  encoding: string,
): Promise<Buffer> {
  if (ENCODINGS.includes(encoding)) return bytesOf(await inflate(admission, message, encoding));
  throw unimplemented(`The encoding "${encoding}" is not supported. Use gzip or deflate.`);
}

export function unpinned(piece: Buffer): Uint8Array {
  return piece.length * MAX_PINNED_RATIO < piece.buffer.byteLength ? new Uint8Array(piece) : piece;
}

export function unimplemented(message: string): ServeError {
  return new ServeError(501, message, { code: 'grpc_unimplemented' });
}
