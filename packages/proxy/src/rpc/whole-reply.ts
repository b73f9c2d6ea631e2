import { isUtf8 } from 'node:buffer';
import type { OutgoingQuery, ReplyHead } from '@troupe/protocol/call/query';
import { decodeValue } from '@troupe/protocol/codec/codec';
import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { type Admission, ended, type Responder } from '../admission/admission.js';
import { costOf } from '../limits/body-budget.js';
import { replyDropped } from '../limits/reply-budget.js';

export type WholeReply =
  { kind: 'value'; value: unknown } | { kind: 'stream'; chunks: unknown[] } | WholeResponse;

type Relay = (chunk: Uint8Array) => void;

export interface WholeResponse {
  kind: 'response';
  head: ReplyHead;
  body: Buffer;
}

/**
 * Makes the call for a protocol that answers once. A stream is collected, within the limits, unless
 * `relay` takes its encoded values, each of which it must then pass to `admission.consumed`.
 */
export function callForWholeReply(
  admission: Admission,
  query: OutgoingQuery,
  remainingMs?: number,
  relay?: Relay,
): Promise<WholeReply> {
  const outcome = deferred<WholeReply>();
  admission.submit(query, new Collector(admission, outcome, relay), remainingMs);
  return outcome.promise;
}

/** A `Response` with an error status, such as middleware's refusal, is that error here. */
export function throwIfErrorResponse(reply: WholeReply): void {
  if (reply.kind !== 'response' || reply.head.status < 400) return;
  const { status } = reply.head;
  throw new ServeError(status, readResponse(reply).text || `The handler answered ${status}.`);
}

/** `text` is the body, if that is text or JSON. */
export function readResponse({ head, body }: WholeResponse): {
  mediaType: string;
  text: string | undefined;
} {
  const { headers } = head;
  const typeAt = headers.findIndex((name, at) => at % 2 === 0 && name === 'content-type');
  const mediaType = typeAt < 0 ? '' : (headers[typeAt + 1] ?? '');
  const isText = /^text\/|[/+]json\b/i.test(mediaType) && isUtf8(body);
  return { mediaType, text: isText ? body.toString() : undefined };
}

class Collector implements Responder {
  /** Let go of once settled: it would keep the decoded reply in memory while a client reads. */
  #outcome: Deferred<WholeReply> | undefined;
  #chunks: unknown[] = [];
  #responseHead: ReplyHead | undefined;
  #collectedBytes = 0;
  #heldBytes = 0;

  constructor(
    private readonly admission: Admission,
    outcome: Deferred<WholeReply>,
    private readonly relay: Relay | undefined,
  ) {
    this.#outcome = outcome;
    admission.onClosed = () => this.#outcome && this.fail(ended());
  }

  result(head: ReplyHead, body: Uint8Array): void {
    this.#outcome?.resolve(
      head.kind === 'value'
        ? { kind: 'value', value: decodeValue(body) }
        : { kind: 'response', head, body: Buffer.from(body) },
    );
    this.#release();
  }

  open(head: ReplyHead): void {
    if (head.kind === 'response') this.#responseHead = head;
  }

  chunk(bytes: Uint8Array): void {
    if (this.relay && !this.#responseHead) return void this.relay(bytes);
    const { bodies } = this.admission.gateway;
    this.#collectedBytes += bytes.length;
    if (bodies.checkSize(this.#collectedBytes)) {
      throw new ServeError(413, 'The streamed result is over the body limit. Read it over HTTP.');
    }
    const cost = costOf(bytes);
    if (bodies.hold(cost, this.#heldBytes + cost)) throw replyDropped();
    this.#heldBytes += cost;
    this.#chunks.push(this.#responseHead ? Buffer.from(bytes) : decodeValue(bytes));
    this.admission.consumed(bytes);
  }

  end(): void {
    const head = this.#responseHead;
    this.#outcome?.resolve(
      head
        ? { kind: 'response', head, body: Buffer.concat(this.#chunks as Buffer[]) }
        : { kind: 'stream', chunks: this.#chunks },
    );
    this.#release();
  }

  fail(error: Error): void {
    this.#outcome?.reject(error);
    this.#release();
  }

  #release(): void {
    this.admission.gateway.bodies.release(this.#heldBytes);
    this.#heldBytes = 0;
    this.#chunks = [];
    this.#outcome = undefined;
  }
}
