import type { handleUnaryCall } from '@grpc/grpc-js';
import { publicError } from '@troupe/shared/errors/thrown';
import type { Gateway } from '../../gateway.js';
import { toStatus } from '../../grpc/status.js';
import { modelMetadata, serverMetadata, whyNotReady } from '../metadata.js';
import { lookUpModel, modelNamed } from '../models.js';

type Handler = handleUnaryCall<{ name?: string }, object>;

/** The calls that the proxy answers by itself. `OpenCalls` takes the two that infer. */
export function inferenceService(gateway: Gateway): Record<string, Handler> {
  return {
    ServerLive: answering(() => ({ live: true })),
    ServerReady: answering(() => ({ ready: gateway.healthy })),
    ServerMetadata: answering(serverMetadata),
    ModelReady: answering((name) => {
      const model = lookUpModel(gateway.ingresses, name);
      return { ready: model !== undefined && whyNotReady(gateway, name, model) === undefined };
    }),
    ModelMetadata: answering((name) => modelMetadata(name, modelNamed(gateway, name))),
  };
}

function answering(answer: (name: string) => object): Handler {
  return ({ request }, reply) => {
    try {
      reply(null, answer(request.name ?? ''));
    } catch (error) {
      reply(toStatus(publicError(error)));
    }
  };
}
