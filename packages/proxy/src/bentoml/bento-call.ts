import type { Query } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Gateway, Ingress } from '../gateway.js';
import type { GrpcExchange } from '../grpc/grpc-exchange.js';
import { timeoutOf } from '../http/request-headers.js';
import { Allowance } from '../rpc/allowance.js';
import { CollectingCall } from '../rpc/collecting-call.js';
import { invalidInput, quote } from '../rpc/input-checks.js';
import { checkAccepted, toInput } from './content-to-input.js';
import { readApiName, readRequestContent } from './read-content.js';
import { replyToContent } from './reply-to-content.js';
import { mediaTypeFor } from './serialized-bytes.js';
import { callableApis } from './service-metadata.js';
import { writeResponse } from './write-content.js';

/** The application that the metadata names; without that, the only one, or else `default`. */
export function chooseIngress(gateway: Gateway, asked: string | undefined): Ingress {
  const { ingresses } = gateway;
  const name = asked ?? (ingresses.length === 1 ? ingresses[0]?.application : 'default');
  const ingress = ingresses.find(({ application }) => application === name);
  if (ingress) return ingress;
  if (ingresses.length === 0) throw gateway.notFound('No application is deployed.');
  const names = ingresses.map(({ application }) => application).join(', ');
  throw gateway.notFound(
    `There is no application ${quote(name)}. Set the metadata "application" to one of: ${names}.`,
  );
}

/** `BentoService.Call`, from the request's bytes to the response's. */
export async function answerCall(exchange: GrpcExchange, request: Buffer): Promise<Buffer> {
  const { gateway, headers } = exchange;
  const { application, routePrefix, rootPath, surface, router } = chooseIngress(
    gateway,
    headers.application,
  );
  const name = readApiName(request);
  const apis = callableApis(surface);
  const api = apis.find((each) => each.name === name);
  exchange.attribute(application, api && name !== 'call' ? `${rootPath}/${name}` : routePrefix);
  if (!api) {
    const names = apis.map((each) => each.name).join(', ') || 'none';
    throw invalidInput(
      `Unknown api_name ${quote(name)}. The application "${application}" has: ${names}.`,
    );
  }
  // More than arrived, if the message was compressed.
  const refusal = exchange.holdUpTo(request.length);
  if (refusal) throw refusal;

  const allowance = new Allowance(gateway.maxBodyBytes);
  const content = readRequestContent(request, allowance);
  checkAccepted(content, api.input, quote(name));
  const isSerialized = content.kind === 'serialized_bytes';
  const query: Query = {
    origin: 'rpc',
    method: name,
    requestId: exchange.requestId,
    headers: exchange.packedHeaders,
    body: isSerialized
      ? content.bytes
      : await encodeValue([toInput(content, api.input, allowance)], 1),
    contentType: isSerialized ? mediaTypeFor(content.bytes, api.input) : undefined,
    key: keyOf(headers),
    rootPath,
    trace: exchange.span?.context,
  };

  const timeoutMs = Math.min(
    timeoutOf(headers, router.route.requestTimeoutMs),
    exchange.remainingMs,
  );
  if (exchange.closed || timeoutMs <= 0) throw new ServeError(504, 'The deadline has passed.');
  const pending = new CollectingCall(query, timeoutMs, gateway.bodies);
  exchange.onAbandoned = (cause) => pending.cancel(cause);
  router.submit(pending.call);
  const reply = await replyToContent(await pending.reply, api.output, isSerialized);
  return writeResponse(reply);
}

/** Text metadata is ASCII only, so any other key comes as UTF-8 in binary metadata. */
function keyOf(headers: GrpcExchange['headers']): string | undefined {
  const encoded = headers['x-troupe-key-bin'];
  return encoded === undefined
    ? headers['x-troupe-key']
    : Buffer.from(encoded, 'base64').toString();
}
