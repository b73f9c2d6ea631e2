import assert from 'node:assert/strict';
import {
  type CallOptions,
  Client,
  credentials,
  Metadata,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import { Call, definition, ServiceMetadata } from '../../packages/proxy/test/bento-messages.js';

const { Check, Watch } = definition['grpc.health.v1.Health'];

type Headers = Record<string, string | Buffer>;

export interface Outcome {
  reply: any;
  code: keyof typeof status;
  details: string;
  headers: Metadata | undefined;
  trailers: Metadata;
}

/** An ordinary grpc-js client of BentoML's service and the health service. */
export class GrpcClient {
  readonly #client: Client;

  constructor(address: string, channelOptions = {}) {
    this.#client = new Client(address, credentials.createInsecure(), {
      'grpc.enable_http_proxy': 0,
      ...channelOptions,
    });
  }

  /** A `Buffer` is sent as the message's bytes. */
  start(request: object, headers?: Headers, options?: CallOptions) {
    const method = Buffer.isBuffer(request) ? { ...Call, requestSerialize: () => request } : Call;
    return this.#unary(method, request, headers, options);
  }

  /** Insists on success, and returns the response. */
  async call(api_name: string, content: object, headers?: Headers) {
    const { code, details, reply } = await this.start({ api_name, ...content }, headers);
    assert.equal(code, 'OK', details);
    return reply;
  }

  serviceMetadata(headers?: Headers) {
    return this.#unary(ServiceMetadata, {}, headers);
  }

  async health(service = '') {
    const { reply, code } = await this.#unary(Check, { service });
    return reply?.status ?? code;
  }

  watchHealth() {
    return this.#client.makeServerStreamRequest(
      Watch.path,
      Watch.requestSerialize,
      Watch.responseDeserialize,
      {},
    );
  }

  close() {
    this.#client.close();
  }

  #unary(method: any, request: object, headers: Headers = {}, options: CallOptions = {}) {
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
    const seen: Partial<Outcome> = {};
    const { path, requestSerialize, responseDeserialize } = method;
    const call = this.#client.makeUnaryRequest(
      path,
      requestSerialize,
      responseDeserialize,
      request,
      metadata,
      options,
      (_error, reply) => {
        seen.reply = reply;
      },
    );
    const outcome = new Promise<Outcome>((resolve) => {
      call.on('metadata', (received) => Object.assign(seen, { headers: received }));
      call.on('status', ({ code, details, metadata: trailers }: StatusObject) =>
        resolve({ ...seen, code: status[code], details, trailers } as Outcome),
      );
    });
    return Object.assign(outcome, { cancel: () => call.cancel() });
  }
}

export async function expectStatus(
  pending: Promise<Outcome>,
  code: Outcome['code'],
  details = /./,
) {
  const outcome = await pending;
  assert.equal(outcome.code, code, outcome.details);
  assert.match(outcome.details, details);
  return outcome;
}
