import {
  type handleUnaryCall,
  Metadata,
  type ServerWritableStream,
  status,
  type UntypedServiceImplementation,
} from '@grpc/grpc-js';
import type { Gateway } from '../gateway.js';
import { INFERENCE_SERVICE, SERVICE_NAME } from './grpc-span.js';

const WATCH_PERIOD_MS = 250;

type ServingStatus = 'SERVING' | 'NOT_SERVING' | 'SERVICE_UNKNOWN';
type Request = { service?: string };
type Reply = { status: ServingStatus };

/** `grpc.health.v1.Health`, for the whole proxy or for an application by its name. */
export class Health {
  /** Each `Watch` stream, with what it was last told. */
  readonly #watchers = new Map<ServerWritableStream<Request, Reply>, ServingStatus | undefined>();
  readonly #timer = setInterval(() => this.#update(), WATCH_PERIOD_MS).unref();

  constructor(private readonly gateway: Gateway) {}

  get handlers(): UntypedServiceImplementation {
    const Check: handleUnaryCall<Request, Reply> = ({ request }, reply) => {
      const current = this.#statusOf(request.service ?? '');
      if (current !== 'SERVICE_UNKNOWN') reply(null, { status: current }, this.#cause());
      else reply({ code: status.NOT_FOUND, details: 'There is no such service or application.' });
    };
    const Watch = (stream: ServerWritableStream<Request, Reply>): void => {
      this.#watchers.set(stream, undefined);
      stream.once('cancelled', () => this.#watchers.delete(stream));
      this.#tell(stream);
    };
    return { Check, Watch };
  }

  /** Tells the watchers the last status and lets them go, or they would hold the server open. */
  close(): void {
    clearInterval(this.#timer);
    this.#update();
    for (const stream of this.#watchers.keys()) stream.end();
    this.#watchers.clear();
  }

  /** The health protocol has no field for a cause, so it goes in a trailer. */
  #cause(): Metadata {
    const trailers = new Metadata();
    const cause = this.gateway.whyUnhealthy?.replace(/[^ -~]/g, '?');
    if (cause) trailers.set('x-troupe-health', cause);
    return trailers;
  }

  #statusOf(service: string): ServingStatus {
    const { healthy, ingresses } = this.gateway;
    const isWhole = ['', SERVICE_NAME, INFERENCE_SERVICE].includes(service);
    const ingress = ingresses.find(({ application }) => application === service);
    if (!isWhole && !ingress) return 'SERVICE_UNKNOWN';
    return healthy && (isWhole || ingress?.ready) ? 'SERVING' : 'NOT_SERVING';
  }

  #update(): void {
    for (const stream of this.#watchers.keys()) this.#tell(stream);
  }

  #tell(stream: ServerWritableStream<Request, Reply>): void {
    const current = this.#statusOf(stream.request.service ?? '');
    if (current === this.#watchers.get(stream)) return;
    this.#watchers.set(stream, current);
    stream.write({ status: current });
  }
}
