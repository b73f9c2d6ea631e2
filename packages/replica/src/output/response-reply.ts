import { type Header, withoutHopByHop } from '@troupe/protocol/call/hop-by-hop';
import { EMPTY_BODY } from '@troupe/protocol/call/query';
import type { Invocation } from '../calls/invocation.js';
import { prefixLocation } from '../input/mounted-fetch.js';
import { checkHeader, checkStatus } from './check-head.js';
import { isEncodedAs, isUndoneByFetch, MIN_SAMPLE_BYTES } from './content-coding.js';
import type { Reply } from './reply.js';
import { ResponseBody } from './response-body.js';
import { stopOnCancel } from './send-stream.js';

const PARTIAL_CONTENT = 206;

/** A body that is already whole goes as one message, with its length. Any other is streamed. */
export async function responseReply(
  response: Response,
  invocation: Invocation,
  mounted: boolean,
): Promise<Reply> {
  const stream = response.body;
  const source = stream ? new ResponseBody(stream) : undefined;
  const stopListening = source && stopOnCancel(source, invocation);
  try {
    return await buildReply(response, source, invocation, mounted);
  } catch (error) {
    await source?.stop().catch(() => {});
    throw error;
  } finally {
    stopListening?.();
  }
}

async function buildReply(
  response: Response,
  source: ResponseBody | undefined,
  invocation: Invocation,
  mounted: boolean,
): Promise<Reply> {
  const { type } = response;
  if (type === 'error') throw new TypeError('Response.error() cannot be sent.');
  const status = checkStatus(response.status);
  const headers = withoutHopByHop(
    Array.from(response.headers, ([name, value]) => checkHeader(name, value)),
  );
  const { origin, verb } = invocation.query;
  const isHead = verb === 'HEAD';
  if (isHead) await source?.stop();
  const body = source && !isHead ? ((await source.whole()) ?? source) : undefined;

  // The proxy sets the request id, and the length of a body that it has whole.
  const dropped = ['x-request-id'];
  if (origin === 'http' && !isHead && !(body instanceof ResponseBody)) {
    dropped.push('content-length');
  }
  // A range of a compressed file does not begin as the file does, so its bytes prove nothing.
  const evidence = status === PARTIAL_CONTENT ? undefined : body;
  const coding = headers.find(([name]) => name === 'content-encoding')?.[1];
  if (coding && (await isMislabelled(coding, type, evidence))) {
    dropped.push('content-encoding', 'content-length');
  }

  const movesLocation = mounted && invocation.rootPath !== '' && status >= 300 && status < 400;
  const forward = ([name, value]: Header): string[] => {
    if (dropped.includes(name)) return [];
    return [name, movesLocation && name === 'location' ? prefixLocation(value, invocation) : value];
  };
  return {
    head: { kind: 'response', status, headers: headers.flatMap(forward) },
    body: body ?? EMPTY_BODY,
  };
}

async function isMislabelled(
  coding: string,
  type: Response['type'],
  body: Uint8Array | ResponseBody | undefined,
): Promise<boolean> {
  const isFetched = type === 'basic' || type === 'cors';
  if (isFetched && isUndoneByFetch(coding)) return true;
  if (!body) return false;
  if (body instanceof Uint8Array) return !isEncodedAs(coding, body, true);
  const start = await body.start(MIN_SAMPLE_BYTES);
  return !isEncodedAs(coding, start, start.length < MIN_SAMPLE_BYTES);
}
