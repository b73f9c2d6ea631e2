import { status } from '@grpc/grpc-js';
import { type Span, tracer } from '@troupe/shared/tracing/tracer';
import type { Admission } from '../admission/admission.js';
import { traceOf } from '../admission/request-headers.js';

export const SERVICE_NAME = 'bentoml.grpc.v1.BentoService';
export const INFERENCE_SERVICE = 'inference.GRPCInferenceService';

export interface Rpc {
  service: string;
  method: string;
}

/** The codes that OpenTelemetry counts as the server's failures. */
const SERVER_FAULTS = new Set([
  status.UNKNOWN,
  status.DEADLINE_EXCEEDED,
  status.UNIMPLEMENTED,
  status.INTERNAL,
  status.UNAVAILABLE,
]);

// `rpc.system`, `rpc.service` and `rpc.grpc.status_code` are retired from OpenTelemetry's
// conventions. They stay beside their successors, because users' queries depend on them.

export function startGrpcSpan(
  { service, method }: Rpc,
  { headers, requestId }: Admission,
  application: string,
  route: string,
): Span | undefined {
  return tracer?.start(`${service}/${method}`, {
    parent: traceOf(headers),
    kind: 'server',
    attributes: {
      'rpc.system.name': 'grpc',
      'rpc.system': 'grpc',
      'rpc.service': service,
      'rpc.method': method,
      'troupe.application': application,
      'troupe.route': route,
      'troupe.request_id': requestId,
    },
  });
}

export function endGrpcSpan(span: Span, code: status): void {
  const name = status[code];
  span.setAttributes({ 'rpc.response.status_code': name, 'rpc.grpc.status_code': code });
  span.end(SERVER_FAULTS.has(code) ? new Error(`gRPC ${name}`) : undefined, name);
}
