import type { ServeError } from '@troupe/shared/errors/serve-error';
import { Upload } from '../admission/upload.js';
import type { Exchange } from './exchange.js';

type OnBody = (pieces: Uint8Array[]) => void;

/** Reads one HTTP request's body. It either hands over the whole, or has the exchange refuse it. */
export class RequestBody {
  /** Both are let go of at the end, so that the request does not keep its body in memory. */
  #upload: Upload | undefined;
  #onBody: OnBody | undefined;

  static read(exchange: Exchange, onBody: OnBody): RequestBody | undefined {
    const { headers } = exchange.admission;
    const declaredBytes = Number(headers['content-length'] ?? 0);
    const oversized = exchange.gateway.bodies.checkSize(declaredBytes);
    if (oversized) exchange.fail(oversized);
    else if (declaredBytes === 0 && headers['transfer-encoding'] === undefined) onBody([]);
    else return new RequestBody(exchange, declaredBytes, onBody);
    return undefined;
  }

  private constructor(
    private readonly exchange: Exchange,
    declaredBytes: number,
    onBody: OnBody,
  ) {
    const { request, response, admission } = exchange;
    this.#upload = new Upload(admission, declaredBytes);
    this.#onBody = onBody;
    if (request.headers.expect !== undefined) response.writeContinue();
    request.on('data', (piece: Buffer) => this.#add(piece));
    if (declaredBytes === 0) request.on('end', () => this.#complete());
  }

  sweep(elapsedMs: number): void {
    const late = this.#upload?.checkPace(elapsedMs);
    if (late) this.#refuse(late, ['connection', 'close']);
  }

  #add(piece: Buffer): void {
    const upload = this.#upload;
    if (!upload) return;
    const refusal = upload.add(piece);
    if (refusal) this.#refuse(refusal);
    else if (upload.receivedBytes === upload.declaredBytes) this.#complete();
  }

  #complete(): void {
    const upload = this.#upload;
    const onBody = this.#onBody;
    this.#upload = this.#onBody = undefined;
    if (upload) onBody?.(upload.pieces);
  }

  #refuse(error: ServeError, headers?: string[]): void {
    this.#upload = this.#onBody = undefined;
    this.exchange.admission.freed();
    this.exchange.fail(error, headers);
  }
}
