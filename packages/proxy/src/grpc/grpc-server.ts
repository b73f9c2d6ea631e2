import { createServer } from 'node:net';
import {
  type handleUnaryCall,
  Server,
  ServerCredentials,
  type ServiceDefinition,
} from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { finishesWithin } from '@troupe/shared/async/deferred';
import { publicError } from '@troupe/shared/errors/thrown';
import { builtFile } from '@troupe/shared/process/installation';
import { listen } from '@troupe/shared/process/listen';
import { chooseIngress } from '../bentoml/bento-call.js';
import { writeServiceMetadata } from '../bentoml/service-metadata.js';
import type { Gateway } from '../gateway.js';
import { MAX_CONNECTIONS } from '../limits/client-limits.js';
import { inferenceService } from '../open-inference/grpc/inference-service.js';
import { forReflection } from './descriptors.js';
import { INFERENCE_SERVICE, SERVICE_NAME } from './grpc-span.js';
import { Health } from './health.js';
import { OpenCalls } from './open-calls.js';
import { MAX_SIDE_CALL_BYTES } from './side-call.js';
import { toStatus } from './status.js';

/** How long the last replies get to leave. An open reflection stream must not hold up the exit. */
const GOODBYE_MS = 1000;
/** A connection with no call is closed after this long, and one with calls is pinged. */
const IDLE_MS = 300_000;
const PING_TIMEOUT_MS = 60_000;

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
  const calls = new OpenCalls(gateway);
  const server = new Server({
    // The methods that reach an application read their own messages, so this is for the others.
    'grpc.max_receive_message_length': MAX_SIDE_CALL_BYTES,
    'grpc.max_connection_idle_ms': IDLE_MS,
    'grpc.keepalive_time_ms': IDLE_MS,
    'grpc.keepalive_timeout_ms': PING_TIMEOUT_MS,
    'grpc.enable_channelz': 0,
    interceptors: [calls.intercept],
  });

  const protos = ['bentoml', 'health', 'inference'].map((name) =>
    builtFile(`assets/${name}.proto`),
  );
  const definition = loadSync(protos, { keepCase: true });
  const health = new Health(gateway);
  server.addService(asBytes(definition[SERVICE_NAME] as ServiceDefinition), bentoService(gateway));
  server.addService(definition['grpc.health.v1.Health'] as ServiceDefinition, health.handlers);
  server.addService(definition[INFERENCE_SERVICE] as ServiceDefinition, inferenceService(gateway));
  new ReflectionService(forReflection(definition)).addToServer(server);

  // Our own listener, so that a port in use is reported as for the other ports.
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  const listener = createServer((socket) => injector.injectConnection(socket));
  listener.maxConnections = MAX_CONNECTIONS;
  const url = await listen(listener, settings, '--grpc-port');

  return {
    address: url.replace('http://', ''),
    async drain() {
      health.close();
      await calls.drain();
      listener.close();
      await finishesWithin(new Promise((resolve) => server.tryShutdown(resolve)), GOODBYE_MS);
    },
    close() {
      health.close();
      calls.close();
      listener.close();
      server.forceShutdown();
    },
  };
}

/** The service's messages are read and written by bentoml/, so grpc-js only passes bytes. */
function asBytes(service: ServiceDefinition): ServiceDefinition {
  const same = (bytes: Buffer): Buffer => bytes;
  const methods = Object.entries(service).map(([name, method]) => [
    name,
    { ...method, requestDeserialize: same, responseSerialize: same },
  ]);
  return Object.fromEntries(methods);
}

/** `Call` is missing here, because `OpenCalls` answers it before any handler would run. */
function bentoService(gateway: Gateway): Record<string, handleUnaryCall<Buffer, Buffer>> {
  return {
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
