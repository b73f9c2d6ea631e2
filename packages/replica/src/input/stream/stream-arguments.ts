import { decodeValue } from '@troupe/protocol/codec/codec';
import type { StreamMark } from '@troupe/sdk/marks';
import { toReadableStream } from '@troupe/shared/async/streams';
import { parseMediaType } from '@troupe/shared/bytes/media-type';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Invocation } from '../../calls/invocation.js';
import type { ResolvedMethod } from '../../calls/methods.js';
import { decodeArguments } from '../decode-arguments.js';
import { asUtf8, measured, plainPieces } from './body-pieces.js';
import { fitToKeep, type Inbox } from './inbox.js';
import type { Inputs } from './inputs.js';
import { ItemReader } from './item-reader.js';
import { ItemStream } from './item-stream.js';
import { LineSplitter, linesOf } from './lines.js';

type Items = AsyncIterableIterator<unknown>;

/** The arguments of a call that has input streams, or whose method takes an `io.stream()`. */
export function streamArguments(
  invocation: Invocation,
  { input, inputStream }: ResolvedMethod,
): unknown[] | Promise<unknown[]> {
  const { query, inputs } = invocation;
  const { origin, method } = query;
  const first = inputs?.inboxes[0]?.place === 0 ? inputs.inboxes[0] : undefined;
  let args: unknown[];
  if (inputs && first && inputStream) args = [checkedItems(invocation, inputs, first, inputStream)];
  else if (!inputs && inputStream && origin === 'rpc') return oneItem(invocation, inputStream);
  else if (inputs && !input && origin === 'handle') args = uncheckedArguments(invocation, inputs);
  else if (origin !== 'handle') {
    // The proxy routed it by one release, and it waited in the queue until another served.
    throw new ServeError(503, `The input of ${method} has changed with a new release. Try again.`);
  } else if (inputStream) {
    throw new TypeError(`${method} takes a stream. Pass it an async iterable or a ReadableStream.`);
  } else {
    throw new TypeError(`A handle passed a stream to ${method}, whose input is no io.stream().`);
  }
  inputs?.accept();
  return args;
}

function uncheckedArguments({ query }: Invocation, inputs: Inputs): unknown[] {
  const args = decodeValue(query.body) as unknown[];
  for (const inbox of inputs.inboxes) {
    const items = new ItemStream(inputs, inbox, inbox.take, ({ bytes }) => decodeValue(bytes));
    args[inbox.place] = inbox.form === 'readable' ? toReadableStream(items) : items;
  }
  return args;
}

function checkedItems(
  { query }: Invocation,
  inputs: Inputs,
  inbox: Inbox,
  stream: StreamMark,
): Items {
  const reader = new ItemReader(stream, inbox.form, query.method);
  if (inbox.form !== 'body') {
    const read = inbox.form === 'socket' ? reader.readMessage : reader.readValue;
    return new ItemStream(inputs, inbox, inbox.take, read.bind(reader));
  }
  const pieces = plainPieces(inbox, query.contentEncoding);
  const count = reader.count.bind(reader);
  if (!stream.item) {
    return ItemStream.over(inputs, inbox, measured(pieces, count, stream.maxItemBytes), fitToKeep);
  }
  const { essence, charset } = parseMediaType(query.contentType ?? '');
  if (essence.startsWith('multipart/')) {
    const advice = 'Send the file itself as the body, as curl does with --data-binary or -T.';
    throw new ServeError(415, `${query.method} takes NDJSON, and not a form. ${advice}`);
  }
  const splitter = new LineSplitter(stream.maxItemBytes, reader.tooLarge.bind(reader));
  const lines = linesOf(asUtf8(measured(pieces, count), charset), splitter);
  return ItemStream.over(inputs, inbox, lines, reader.readLine.bind(reader));
}

/** gRPC and Open Inference send one message, which the handler gets as a stream of one item. */
async function oneItem(invocation: Invocation, stream: StreamMark): Promise<unknown[]> {
  const { query } = invocation;
  const args = await decodeArguments(query, stream.item, invocation);
  const item = new ItemReader(stream, 'whole', query.method).checkOnly(args[0], query.body.length);
  async function* items(): Items {
    yield item;
  }
  return [items()];
}
