import type { Query, ReplyHead } from '@troupe/protocol/call/query';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { Call, type CallObserver } from '@troupe/router/call';
import { deferred } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { BodyBudget } from '../body-budget.js';

export type WholeReply =
  | { kind: 'value'; value: unknown }
  | { kind: 'stream'; chunks: unknown[] }
  | { kind: 'response'; head: ReplyHead; body: Buffer };

/** A call for a protocol that answers once, so a streamed reply is collected within the limits. */
export class CollectingCall implements CallObserver {
  readonly call: Call;
  readonly #outcome = deferred<WholeReply>();
  readonly #chunks: unknown[] = [];
  #responseHead: ReplyHead | undefined;
  #heldBytes = 0;

  constructor(
    query: Query,
    timeoutMs: number,
    private readonly bodies: BodyBudget,
  ) {
    this.call = new Call(query, timeoutMs, this);
  }

  /** Stays pending after `cancel`: nobody is left to answer. */
  get reply(): Promise<WholeReply> {
    return this.#outcome.promise;
  }

  cancel(cause?: 'timeout' | 'abort'): void {
    this.call.cancel(cause);
    this.#release();
  }

  result(head: ReplyHead, body: Uint8Array): void {
    this.#outcome.resolve(
      head.kind === 'value'
        ? { kind: 'value', value: decodeValue(body) }
        : { kind: 'response', head, body: Buffer.from(body) },
    );
  }

  open(head: ReplyHead): void {
    if (head.kind === 'response') this.#responseHead = head;
  }

  chunk(bytes: Uint8Array): void {
    const refusal = this.bodies.checkSize(this.#heldBytes + bytes.length)
      ? new ServeError(413, 'The streamed result is over the body limit. Read it over HTTP.')
      : this.bodies.hold(bytes.length);
    if (refusal) {
      this.call.cancel();
      this.fail(refusal);
      return;
    }
    this.#heldBytes += bytes.length;
    this.#chunks.push(this.#responseHead ? Buffer.from(bytes) : decodeValue(bytes));
    this.call.consumed(bytes);
  }

  end(): void {
    this.#release();
    const head = this.#responseHead;
    this.#outcome.resolve(
      head
        ? { kind: 'response', head, body: Buffer.concat(this.#chunks as Buffer[]) }
        : { kind: 'stream', chunks: this.#chunks },
    );
  }

  fail(error: Error): void {
    this.#release();
    this.#outcome.reject(error);
  }

  #release(): void {
    this.bodies.release(this.#heldBytes);
    this.#heldBytes = 0;
  }
}
