import { type Header, withoutHopByHop } from './hop-by-hop.js';
import type { InputStreams } from './input-stream.js';

/**
 * Who is calling, which sets what may be reached and how the body and the result are encoded.
 * - `http`: the ingress's surface only. The body is the client's, and the reply an HTTP response.
 * - `rpc`: the same surface, for gRPC and Open Inference. The body is the encoded argument list
 *   or, if `contentType` is set, what an HTTP body would be. The reply is an encoded value.
 * - `handle`: every method. The body is the encoded argument list, and the reply an encoded value.
 */
export type Origin = 'http' | 'rpc' | 'handle';

/** One call of one method, whichever protocol it came by. */
export interface Query {
  origin: Origin;
  method: string;
  requestId: string;
  /** The client's headers, from `packHeaders`. Nested calls carry them on. */
  headers: string;
  body: Uint8Array;
  key?: string | undefined;
  contentType?: string | undefined;
  contentEncoding?: string | undefined;
  accept?: string | undefined;
  /** The most that the body may hold once it is decompressed. */
  maxBodyBytes?: number | undefined;
  /** The HTTP method. */
  verb?: string | undefined;
  /** The path and query string, without the route prefix. Nested calls carry on the query string. */
  url?: string | undefined;
  /** The route prefix, with no trailing slash: empty for an application at the root. */
  rootPath?: string | undefined;
  /** The calling span: a W3C `traceparent`, then a space and the `tracestate` if there is one. */
  trace?: string | undefined;
  /** The actors that are waiting on this call, so that re-entering one can be refused. */
  heldActors?: string[] | undefined;
  /** Who sent the outside request, from `packClient`. Nested calls carry it on. */
  client?: string | undefined;
  /** The caller's `context().locals`, encoded. A proxy never sets it, so no client can. */
  locals?: Uint8Array | undefined;
  /** Why the proxy could not read the request. It has no body, and is sent only for middleware. */
  unreadable?: { status: number; code: string; message: string } | undefined;
  /** The arguments that follow as streams. Only for a replica that has `input-streams`. */
  inputs?: InputStreams | undefined;
}

/**
 * What a reply's bytes are.
 * - `response`: the body of an HTTP response, or of a `Response` given to a handle.
 * - `events`: the same, formatted as server-sent events.
 * - `value`: one encoded value.
 * - `generator`, `readable`: an encoded value in each chunk.
 * - `messages`: a WebSocket's message in each chunk, from `toMessageChunk`.
 */
export type ReplyKind = 'response' | 'events' | 'value' | 'generator' | 'readable' | 'messages';

export interface ReplyHead {
  kind: ReplyKind;
  status: number;
  /** Names and values in turn, in lower case, as `writeHead` takes them. */
  headers: string[];
  /** `context().responseHeaders`, where the proxy writes the response itself: for `rpc`. */
  responseHeaders?: string[];
}

/** A query on its way out. Its body may still be in the pieces that it was read in, to spare a copy. */
export interface OutgoingQuery extends Omit<Query, 'body'> {
  body: Uint8Array | readonly Uint8Array[];
}

export function bodyLength({ body }: OutgoingQuery): number {
  return body instanceof Uint8Array
    ? body.length
    : body.reduce((sum, { length }) => sum + length, 0);
}

export const EMPTY_BODY: Uint8Array = Buffer.alloc(0);
export const MAX_KEY_BYTES = 512;
export const MAX_NESTING = 256;

/** One string costs far less to carry than a list of them, and few handlers ever read it. */
export function packHeaders(namesAndValues: readonly string[]): string {
  return namesAndValues.join('\n');
}

/** The headers as an application sees them, fit to be passed on to `fetch`. */
export function unpackHeaders(packed: string): Headers {
  const headers: Header[] = [];
  const parts = packed.split('\n');
  for (let at = 0; at + 1 < parts.length; at += 2) {
    headers.push([parts[at] as string, parts[at + 1] as string]);
  }
  return new Headers(withoutHopByHop(headers));
}
