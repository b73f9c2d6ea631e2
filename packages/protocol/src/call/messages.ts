// What a router and a replica say to each other. Tuples, because these are the hot path. A later
// version may add kinds and trailing fields, so each side ignores those that it does not know.
import type { Origin, OutgoingQuery, Query, ReplyHead, ReplyKind } from './query.js';

export const Say = {
  query: 0,
  cancel: 1,
  credit: 2,
  result: 3,
  open: 4,
  chunk: 5,
  end: 6,
  error: 7,
  refused: 8,
  // These are sent only about a query that has `inputs`.
  accept: 9,
  item: 10,
  inputEnd: 11,
  inputCredit: 12,
  inputStop: 13,
} as const;

/** Both mean that the call has not started and never will, so it is safe to send elsewhere. */
export type Refusal = 'busy' | 'draining';

/** The fields that few queries have. */
type Rare = Pick<
  Query,
  'key' | 'contentEncoding' | 'trace' | 'heldActors' | 'locals' | 'unreadable' | 'inputs'
> &
  Detachable;

export interface Detachable {
  /** The call goes on if the link to its caller closes. */
  detached?: boolean | undefined;
}

export type QueryMessage = [
  say: typeof Say.query,
  id: number,
  /** Time left, not a time of day: the two machines' clocks may differ. */
  remainingMs: number,
  /** How far each chunk of a stream moves the deadline. */
  timeoutMs: number,
  origin: Origin,
  method: string,
  requestId: string,
  headers: string,
  contentType: string | undefined,
  accept: string | undefined,
  maxBodyBytes: number | undefined,
  verb: string | undefined,
  url: string | undefined,
  rootPath: string | undefined,
  rare: Rare | undefined,
  client?: string | undefined,
];

/** An `inputEnd` with a body is no clean end: the body is the error with which the input broke. */
export type ItemMessage =
  | [say: typeof Say.item, id: number, place: number, isText: boolean]
  | [say: typeof Say.inputEnd, id: number, place: number];

/** `accept` gives each of the call's inputs its first `STREAM_WINDOW` of credit. */
export type InputMessage =
  | [say: typeof Say.accept, id: number, responseHeaders: string[] | undefined]
  | [say: typeof Say.inputCredit, id: number, place: number, credit: number]
  | [say: typeof Say.inputStop, id: number, place: number];

export type CallerMessage =
  | QueryMessage
  | ItemMessage
  | [say: typeof Say.cancel, id: number, cause: 'timeout' | 'abort']
  | [say: typeof Say.credit, id: number, credit: number];

/** Each query gets exactly one `result`, `end`, `error` or `refused`, once its work is over. */
export type ReplicaMessage =
  | [
      say: typeof Say.result | typeof Say.open,
      id: number,
      kind: ReplyKind,
      status: number,
      headers: string[],
      responseHeaders?: string[] | undefined,
      /** For a result, how long the call ran. The first release does not say. */
      tookMicros?: number | undefined,
    ]
  | [say: typeof Say.chunk | typeof Say.end, id: number]
  | [say: typeof Say.error, id: number, responseHeaders?: string[]]
  | [say: typeof Say.refused, id: number, refusal: Refusal]
  | InputMessage;

/** What a timeout of `Infinity` stands for: nearly 25 days, the most that a timer can wait. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** How long a stream between replicas may go unread before it is cancelled. */
export const READER_PATIENCE_MS = 10 * 60_000;

/** How far a stream's producer may run ahead of its reader. */
export const STREAM_WINDOW = 512 * 1024;

/** A chunk costs more than its bytes, so that tiny ones cannot run more than 128 ahead. */
export function chunkCost(chunk: Uint8Array): number {
  return chunk.length + STREAM_WINDOW / 128;
}

export function toQueryMessage(
  query: OutgoingQuery & Detachable,
  id: number,
  remainingMs: number,
  timeoutMs: number,
): QueryMessage {
  const { key, contentEncoding, trace, heldActors, detached, locals, unreadable, inputs } = query;
  const hasRare =
    (key ??
      contentEncoding ??
      trace ??
      heldActors ??
      detached ??
      locals ??
      unreadable ??
      inputs) !== undefined;
  return [
    Say.query,
    id,
    Math.ceil(remainingMs),
    timeoutMs,
    query.origin,
    query.method,
    query.requestId,
    query.headers,
    query.contentType,
    query.accept,
    query.maxBodyBytes,
    query.verb,
    query.url,
    query.rootPath,
    hasRare
      ? { key, contentEncoding, trace, heldActors, detached, locals, unreadable, inputs }
      : undefined,
    query.client,
  ];
}

export function fromQueryMessage(message: QueryMessage, body: Uint8Array): Query & Detachable {
  const rare = message[14];
  return {
    origin: message[4],
    method: message[5],
    requestId: message[6],
    headers: message[7],
    body,
    contentType: message[8],
    accept: message[9],
    maxBodyBytes: message[10],
    verb: message[11],
    url: message[12],
    rootPath: message[13],
    key: rare?.key,
    contentEncoding: rare?.contentEncoding,
    trace: rare?.trace,
    heldActors: rare?.heldActors,
    detached: rare?.detached,
    locals: rare?.locals,
    unreadable: rare?.unreadable,
    inputs: rare?.inputs,
    client: message[15],
  };
}

export function toHeadMessage(
  say: typeof Say.result | typeof Say.open,
  id: number,
  { kind, status, headers, responseHeaders }: ReplyHead,
  tookMicros?: number,
): ReplicaMessage {
  return [say, id, kind, status, headers, responseHeaders, tookMicros];
}
