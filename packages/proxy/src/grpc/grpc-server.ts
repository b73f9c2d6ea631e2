import { createServer } from 'node:net';
import {
  type handleUnaryCall,
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  type ServiceDefinition,
} from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { publicError } from '@troupe/shared/errors/thrown';
import { builtFile } from '@troupe/shared/process/installation';
import { listen } from '@troupe/shared/process/listen';
import { answerCall, chooseIngress } from '../bentoml/bento-call.js';
import { writeServiceMetadata } from '../bentoml/service-metadata.js';
import type { Gateway } from '../gateway.js';
import { forReflection } from './descriptors.js';
import { GrpcExchange, SERVICE_NAME } from './grpc-exchange.js';
import { Health } from './health.js';
import { toStatus } from './status.js';

/** How long the last replies get to leave. An open reflection stream must not hold up the exit. */
const GOODBYE_MS = 1000;
const DRAINING = new ServeError(503, 'This proxy is shutting down. Try again.');

export interface GrpcServer {
  address: string;
  /** Refuses new calls, and resolves when none is running. Health checks are answered meanwhile. */
  drain(): Promise<void>;
  close(): void;
}

export async function startGrpcServer(
  gateway: Gateway,
  settings: { host: string; port: number },
): Promise<GrpcServer> {
  const running = new Set<GrpcExchange>();
  let onIdle: (() => void) | undefined;
  const server = new Server({
    'grpc.max_receive_message_length': gateway.maxBodyBytes,
    'grpc.enable_channelz': 0,
    interceptors: [
      ({ path }, call) => {
        if (path !== `/${SERVICE_NAME}/Call`) return new ServerInterceptingCall(call);
        const exchange = new GrpcExchange(call, gateway, () => {
          running.delete(exchange);
          if (running.size === 0) onIdle?.();
        });
        if (onIdle) process.nextTick(() => call.sendStatus(toStatus(DRAINING)));
        else running.add(exchange);
        return exchange.intercepted;
      },
    ],
  });

  const protos = ['bentoml', 'health'].map((name) => builtFile(`assets/${name}.proto`));
  const definition = loadSync(protos, { keepCase: true });
  const health = new Health(gateway);
  server.addService(asBytes(definition[SERVICE_NAME] as ServiceDefinition), bentoService(gateway));
  server.addService(definition['grpc.health.v1.Health'] as ServiceDefinition, health.handlers);
  new ReflectionService(forReflection(definition)).addToServer(server);

  // Our own listener, so that a port in use is reported as for the other ports.
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const listener = createServer((socket) => injector.injectConnection(socket));
  const url = await listen(listener, settings, '--grpc-port');

  return {
    address: url.replace('http://', ''),
    async drain() {
      const idle = deferred();
      onIdle = idle.resolve;
      health.close();
      if (running.size > 0) await idle.promise;
      listener.close();
      await finishesWithin(new Promise((resolve) => server.tryShutdown(resolve)), GOODBYE_MS);
    },
    close() {
      health.close();
      listener.close();
      server.forceShutdown();
    },
  };
}

/** We decode messages ourselves: grpc-js would call a malformed one an internal error. */
function asBytes(service: ServiceDefinition): ServiceDefinition {
  const same = (bytes: Buffer): Buffer => bytes;
  const methods = Object.entries(service).map(([name, method]) => [
    name,
    { ...method, requestDeserialize: same, responseSerialize: same },
  ]);
  return Object.fromEntries(methods);
}

function bentoService(gateway: Gateway): Record<string, handleUnaryCall<Buffer, Buffer>> {
  return {
    Call(call, reply) {
      const exchange = GrpcExchange.of(call.metadata);
      answerCall(exchange, call.request).then(
        (response) => {
          // Not before: a client's retry policy gives up on a call once it has had headers.
          call.sendMetadata(exchange.replyMetadata());
          reply(null, response);
        },
        (error: unknown) => reply(exchange.disclose(error)),
      );
    },
    ServiceMetadata({ metadata }, reply) {
      try {
        const asked = metadata.get('application')[0]?.toString();
        const { application, surface } = chooseIngress(gateway, asked);
        reply(null, writeServiceMetadata(application, surface));
      } catch (error) {
        reply(toStatus(publicError(error)));
      }
    },
  };
}
