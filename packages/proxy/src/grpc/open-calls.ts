import {
  type Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
} from '@grpc/grpc-js';
import { type Deferred, deferred } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { answerCall } from '../bentoml/bento-call.js';
import type { Gateway } from '../gateway.js';
import { MAX_CONNECTIONS, MAX_UPLOAD_MS } from '../limits/client-limits.js';
import { startSweeping } from '../limits/sweeper.js';
import { modelInfer } from '../open-inference/grpc/model-infer.js';
import { modelStreamInfer } from '../open-inference/grpc/model-stream-infer.js';
import { stopUpload } from './bare-call.js';
import { GrpcExchange } from './grpc-exchange.js';
import { INFERENCE_SERVICE, SERVICE_NAME } from './grpc-span.js';
import { GrpcStream } from './grpc-stream.js';
import { SideCall } from './side-call.js';
import { toStatus } from './status.js';

const DRAINING = new ServeError(503, 'This proxy is shutting down. Try again.');
const STOPPED = new ServeError(503, 'The proxy stopped (--drain-timeout-ms).');
const TOO_MANY = new ServeError(503, 'The proxy has too many open calls. Try again shortly.', {
  code: 'overloaded',
});

const CALL = `/${SERVICE_NAME}/Call`;
const INFER = `/${INFERENCE_SERVICE}/ModelInfer`;
const STREAM_INFER = `/${INFERENCE_SERVICE}/ModelStreamInfer`;
/** The methods that reach an application. */
const ANSWERED = new Set([CALL, INFER, STREAM_INFER]);

/** Every call on the gRPC port, from its headers to its end: admitted, watched and drained. */
export class OpenCalls {
  readonly #exchanges = new Map<ServerInterceptingCallInterface, GrpcExchange | GrpcStream>();
  readonly #sideCalls = new Map<ServerInterceptingCallInterface, SideCall>();
  readonly #sweeper: NodeJS.Timeout;
  #drained: Deferred<void> | undefined;

  constructor(private readonly gateway: Gateway) {
    this.#sweeper = startSweeping(gateway.limits, (elapsedMs) => {
      for (const exchange of this.#exchanges.values()) exchange.sweep(elapsedMs);
      for (const sideCall of this.#sideCalls.values()) sideCall.sweep(elapsedMs);
    });
  }

  /** A call whose metadata is not passed on never reaches a handler of grpc-js. */
  readonly intercept: ServerInterceptor = ({ path, requestStream }, call) =>
    new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata: (metadata, pass) => {
            if (ANSWERED.has(path)) this.#answer(call, path, metadata);
            else if (this.#admitSideCall(call, requestStream)) pass(metadata);
          },
          // Despite its name, this comes once at the end of every call.
          onCancel: () => this.#forget(call),
        }),
    });

  /** Refuses new calls, and new requests on streams, and resolves when none is running. */
  async drain(): Promise<void> {
    this.#drained = deferred();
    for (const open of this.#exchanges.values()) {
      if (open instanceof GrpcStream) open.fail(DRAINING);
    }
    if (this.#exchanges.size > 0) await this.#drained.promise;
  }

  close(): void {
    clearInterval(this.#sweeper);
    for (const exchange of this.#exchanges.values()) exchange.stop(STOPPED);
  }

  #answer(call: ServerInterceptingCallInterface, path: string, metadata: Metadata): void {
    const [, service = '', method = ''] = path.split('/');
    const Kind = path === STREAM_INFER ? GrpcStream : GrpcExchange;
    const open = new Kind(call, { service, method }, metadata, this.gateway);
    this.#exchanges.set(call, open);
    const refusal = this.#drained ? DRAINING : this.#exchanges.size > MAX_CONNECTIONS && TOO_MANY;
    if (refusal) open.fail(refusal);
    // A stream that has failed still has to run, to send its status.
    if (open instanceof GrpcStream) void open.serve(modelStreamInfer(open.responses));
    else if (!refusal) open.serve(path === CALL ? answerCall : modelInfer);
  }

  #admitSideCall(call: ServerInterceptingCallInterface, requestStream: boolean): boolean {
    if (this.#sideCalls.size >= MAX_CONNECTIONS) {
      call.sendStatus(toStatus(TOO_MANY));
      return false;
    }
    // Reflection is a conversation, in which a client may pause.
    const patienceMs = requestStream ? MAX_UPLOAD_MS : this.gateway.limits.receiveTimeoutMs;
    this.#sideCalls.set(call, new SideCall(call, patienceMs));
    return true;
  }

  #forget(call: ServerInterceptingCallInterface): void {
    this.#exchanges.get(call)?.close();
    this.#exchanges.delete(call);
    this.#sideCalls.delete(call);
    stopUpload(call);
    if (this.#exchanges.size === 0) this.#drained?.resolve();
  }
}
