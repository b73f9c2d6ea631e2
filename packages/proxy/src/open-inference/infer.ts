import { packHeaders, type Query } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { decompress } from '@troupe/shared/bytes/decompress';
import type { Exchange } from '../http/exchange.js';
import { keyOf, timeoutOf } from '../http/request-headers.js';
import { Allowance } from '../rpc/allowance.js';
import { CollectingCall } from '../rpc/collecting-call.js';
import { bytesOf } from '../rpc/tensor-bytes.js';
import { chooseEncoding, compress } from './compress.js';
import { HEADER_LENGTH, readInferRequest } from './infer-request.js';
import { type InferResponse, writeInferResponse } from './infer-response.js';
import type { Model } from './models.js';

/** Bodies inflate one at a time: each may grow a thousandfold, where the budget cannot see it. */
let lastInflation = Promise.resolve();
const ignore = (): void => {};

/** `POST /v2/models/<name>/infer`. The name and version are echoed as the client gave them. */
export async function infer(
  exchange: Exchange,
  model: Model,
  name: string,
  version: string | undefined,
): Promise<void> {
  const { gateway, headers, request, requestId } = exchange;
  const { router, rootPath } = model.ingress;
  const timeoutMs = timeoutOf(headers, router.route.requestTimeoutMs);
  const { id, inputs, outputs } = readInferRequest(
    await readBody(exchange),
    request.headers[HEADER_LENGTH.toLowerCase()]?.toString(),
    model,
    new Allowance(gateway.maxBodyBytes),
  );
  const query: Query = {
    origin: 'rpc',
    method: model.method,
    requestId,
    headers: packHeaders(request.rawHeaders),
    body: await encodeValue([inputs], 1),
    key: keyOf(headers),
    rootPath,
    trace: exchange.span?.context,
  };
  if (exchange.closed) return;

  const pending = new CollectingCall(query, timeoutMs, gateway.bodies);
  exchange.onAbandoned = () => pending.cancel();
  router.submit(pending.call);
  const reply = await pending.reply;
  if (reply.kind !== 'value') {
    throw new TypeError(`${model.fullName} returned a ${reply.kind}, and not its named tensors.`);
  }
  const head = { model_name: name, model_version: version, id: id ?? requestId };
  await respond(exchange, writeInferResponse(head, outputs, reply.value));
}

async function readBody(exchange: Exchange): Promise<Buffer> {
  const body = await new Promise<Uint8Array>((resolve, reject) =>
    exchange.readBody((pieces) => resolve(Buffer.concat(pieces)), reject),
  );
  const encoding = exchange.headers['content-encoding'];
  if (!encoding) return bytesOf(body);
  const inflated = lastInflation.then(() =>
    decompress(body, encoding, exchange.gateway.maxBodyBytes),
  );
  lastInflation = inflated.then(ignore, ignore);
  return bytesOf(await inflated);
}

async function respond(exchange: Exchange, { body, headerLength }: InferResponse): Promise<void> {
  const headers =
    headerLength === undefined
      ? ['content-type', 'application/json']
      : ['content-type', 'application/octet-stream', HEADER_LENGTH, `${headerLength}`];
  const encoding = chooseEncoding(exchange.request.headers['accept-encoding']?.toString());
  if (encoding) headers.push('content-encoding', encoding);
  exchange.respond(200, headers, encoding ? await compress(body, encoding) : body);
}
