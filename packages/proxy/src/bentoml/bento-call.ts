import type { OutgoingQuery } from '@troupe/protocol/call/query';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { ApiManifest, IoShape } from '@troupe/protocol/control/manifest';
import { usesOpenIo } from '@troupe/protocol/control/open-io';
import type { Admission } from '../admission/admission.js';
import type { MethodFinder } from '../canary/split.js';
import type { Gateway, Ingress } from '../gateway.js';
import type { GrpcExchange } from '../grpc/grpc-exchange.js';
import { Allowance } from '../rpc/allowance.js';
import { invalidInput, quote } from '../rpc/input-checks.js';
import { refuseUnreadable } from '../rpc/refuse-unreadable.js';
import { callForWholeReply, type WholeReply } from '../rpc/whole-reply.js';
import { checkAccepted, toInput } from './content-to-input.js';
import { readApiName, readRequestContent } from './read-content.js';
import { replyToContent } from './reply-to-content.js';
import { type SentColumns, sentColumns } from './sent-columns.js';
import { mediaTypeFor } from './serialized-bytes.js';
import { callableApis } from './service-metadata.js';
import { replyShape } from './shapes.js';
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

interface StartedCall {
  pending: Promise<WholeReply>;
  output: IoShape | undefined;
  isSerialized: boolean;
  sent: SentColumns | undefined;
}

/** `BentoService.Call`, from the request's bytes to the response's. */
export async function answerCall(exchange: GrpcExchange): Promise<Buffer> {
  const { pending, output, isSerialized, sent } = await startCall(exchange);
  return writeResponse(await replyToContent(await pending, output, isSerialized, sent));
}

/** Returns before the reply comes, so that only the query stays in memory while the call waits. */
async function startCall(exchange: GrpcExchange): Promise<StartedCall> {
  const { admission, gateway, headers } = exchange;
  const request = await exchange.readMessage();
  const named = chooseIngress(gateway, headers.application);
  const name = readApiName(request);
  const methodIn: MethodFinder = (side) =>
    callableApis(side.surface).find((each) => each.name === name)?.name;
  const ingress = named.split ? admission.choose(named.split, methodIn) : named;
  const { application, routePrefix, rootPath, surface } = ingress;
  const apis = callableApis(surface);
  const api = apis.find((each) => each.name === name);
  exchange.attribute(application, api && name !== 'call' ? `${rootPath}/${name}` : routePrefix);
  if (!api) {
    const names = apis.map((each) => each.name).join(', ') || 'none';
    throw invalidInput(
      `Unknown api_name ${quote(name)}. The application "${application}" has: ${names}.`,
    );
  }
  admission.enter(ingress);

  const { key } = exchange;
  const { query, sent } = await toQuery(request, api, admission).catch((error: unknown) =>
    refuseUnreadable(error, admission, ingress, {
      method: name,
      key,
      remainingMs: exchange.remainingMs,
    }),
  );
  query.key = key;
  const pending = callForWholeReply(admission, query, exchange.remainingMs);
  return { pending, output: replyShape(api), isSerialized: query.contentType !== undefined, sent };
}

async function toQuery(
  request: Buffer,
  { name, input, output }: ApiManifest,
  admission: Admission,
): Promise<{ query: OutgoingQuery; sent?: SentColumns }> {
  const allowance = new Allowance(admission.gateway.limits.maxBodyBytes);
  const content = readRequestContent(request, allowance);
  checkAccepted(content, input, quote(name));
  const isSerialized = content.kind === 'serialized_bytes';
  const body = isSerialized
    ? content.bytes
    : await encodeValue([toInput(content, input, allowance)], 1);
  // Serialized bytes are a view of the request, and keep all of it in memory.
  admission.holdInstead(isSerialized ? request : body);
  const query = admission.queryFor('rpc', name, body);
  query.contentType = isSerialized ? mediaTypeFor(content.bytes, input) : undefined;
  return usesOpenIo(output) ? { query, sent: sentColumns(content, input) } : { query };
}
