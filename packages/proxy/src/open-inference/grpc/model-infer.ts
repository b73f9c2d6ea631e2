import type { OutgoingQuery } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { GrpcExchange } from '../../grpc/grpc-exchange.js';
import type { GrpcRequest } from '../../grpc/grpc-request.js';
import { unimplemented } from '../../grpc/request-message.js';
import { Allowance } from '../../rpc/allowance.js';
import { refuseUnreadable } from '../../rpc/refuse-unreadable.js';
import { callForWholeReply, type WholeReply } from '../../rpc/whole-reply.js';
import { resultOf } from '../infer-response.js';
import { chooseModel, type Model, routeOf, whyNoModel, whyOnlyStreamed } from '../models.js';
import { type RequestBody, type RequestHead, readBody, readHead } from './read-request.js';
import { pickOutputs, writeResponse } from './write-response.js';

export interface PreparedCall extends Omit<RequestBody, 'inputs'> {
  query: OutgoingQuery;
}

/** Finds the model that a request names, and enters its route. */
export function enterModel(request: GrpcRequest, head: RequestHead): Model {
  const { admission, gateway } = request;
  const model = chooseModel(admission, head.model);
  if (!model) throw gateway.notFound(whyNoModel(gateway.ingresses, head.model));
  request.attribute(model.ingress.application, routeOf(model));
  admission.enter(model.ingress);
  return model;
}

export async function prepareCall(
  { admission, gateway, key, remainingMs }: GrpcRequest,
  { method, ingress, ...signature }: Model,
  message: Buffer,
): Promise<PreparedCall> {
  try {
    const allowance = new Allowance(gateway.limits.maxBodyBytes);
    const { inputs, ...asked } = readBody(message, signature, allowance);
    const body = await encodeValue([inputs], 1);
    admission.holdInstead(body);
    const query = admission.queryFor('rpc', method, body);
    query.key = key;
    return { ...asked, query };
  } catch (error) {
    return refuseUnreadable(error, admission, ingress, { method, key, remainingMs });
  }
}

/** `ModelInfer`, from the request's bytes to the response's. */
export async function modelInfer(exchange: GrpcExchange): Promise<Buffer> {
  const { head, model, outputs, pending } = await startCall(exchange);
  return writeResponse(head, pickOutputs(resultOf(await pending, model), outputs));
}

/** Returns before the reply comes, so that only the query stays in memory while the call waits. */
async function startCall(
  exchange: GrpcExchange,
): Promise<{ head: RequestHead; model: Model; outputs: string[]; pending: Promise<WholeReply> }> {
  const message = await exchange.readMessage();
  const head = readHead(message);
  const model = enterModel(exchange, head);
  if (model.decoupled) throw unimplemented(whyOnlyStreamed(model));
  const { query, outputs } = await prepareCall(exchange, model, message);
  const pending = callForWholeReply(exchange.admission, query, exchange.remainingMs);
  return { head, model, outputs, pending };
}
