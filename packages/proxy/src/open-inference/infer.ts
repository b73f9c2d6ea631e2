import { encodeValue } from '@troupe/protocol/codec/codec';
import { inflate } from '../admission/inflate.js';
import { joinPieces } from '../admission/upload.js';
import type { Exchange } from '../http/exchange.js';
import { Allowance } from '../rpc/allowance.js';
import { refuseUnreadable } from '../rpc/refuse-unreadable.js';
import { bytesOf } from '../rpc/tensor-bytes.js';
import { callForWholeReply, type WholeReply } from '../rpc/whole-reply.js';
import { chooseEncoding, compress } from './compress.js';
import { HEADER_LENGTH, type InferRequest, readInferRequest } from './infer-request.js';
import { type InferResponse, resultOf, writeInferResponse } from './infer-response.js';
import type { Model } from './models.js';

/** `POST /v2/models/<name>/infer`. The name and version are echoed as the client gave them. */
export async function infer(
  exchange: Exchange,
  model: Model,
  name: string,
  version: string | undefined,
): Promise<void> {
  const { admission } = exchange;
  admission.enter(model.ingress);
  const { id, outputs, pending } = await startCall(exchange, model).catch((error: unknown) =>
    refuseUnreadable(error, admission, model.ingress, { method: model.method }),
  );
  const result = resultOf(await pending, model);
  const head = { model_name: name, model_version: version, id: id ?? admission.requestId };
  await respond(exchange, writeInferResponse(head, outputs, result));
}

/** Returns before the reply comes, so that only the query stays in memory while the call waits. */
async function startCall(
  exchange: Exchange,
  model: Model,
): Promise<Pick<InferRequest, 'id' | 'outputs'> & { pending: Promise<WholeReply> }> {
  const { admission, gateway, request } = exchange;
  const { id, inputs, outputs } = readInferRequest(
    await readBody(exchange),
    request.headers[HEADER_LENGTH.toLowerCase()]?.toString(),
    model,
    new Allowance(gateway.limits.maxBodyBytes),
  );
  const body = await encodeValue([inputs], 1);
  admission.holdInstead(body);
  const query = admission.queryFor('rpc', model.method, body);
  return { id, outputs, pending: callForWholeReply(admission, query) };
}

/** Stays pending if the body is refused, which the exchange answers by itself. */
async function readBody(exchange: Exchange): Promise<Buffer> {
  const { admission, request } = exchange;
  const pieces = await new Promise<Uint8Array[]>((done) => exchange.readBody(done));
  // This puts the tensors that follow the JSON where typed arrays can view them, with no copy.
  const padding = -Number(request.headers[HEADER_LENGTH.toLowerCase()]) & 7;
  const body = joinPieces(padding ? [new Uint8Array(padding), ...pieces] : pieces).subarray(
    padding,
  );
  const encoding = admission.headers['content-encoding'];
  return encoding ? bytesOf(await inflate(admission, body, encoding)) : body;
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
