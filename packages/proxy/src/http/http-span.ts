import type { ServeError } from '@troupe/shared/errors/serve-error';
import { type Span, tracer } from '@troupe/shared/tracing/tracer';
import type { Admission } from '../admission/admission.js';
import { traceOf } from '../admission/request-headers.js';

interface Traced {
  request: { method?: string | undefined };
  path: string;
  admission: Admission;
}

export function startHttpSpan(
  { request, path, admission }: Traced,
  application: string,
  route: string,
): Span | undefined {
  return tracer?.start(`${request.method} ${route}`.trim(), {
    parent: traceOf(admission.headers),
    kind: 'server',
    attributes: {
      'http.request.method': request.method,
      'http.route': route,
      'url.path': path,
      'url.scheme': 'http',
      'troupe.application': application,
      'troupe.request_id': admission.requestId,
    },
  });
}

/** A response that was cut short has failed, whatever status it began with. */
export function endHttpSpan(span: Span, status: number, cutBy: ServeError | undefined): void {
  span.setAttributes({ 'http.response.status_code': status });
  if (!cutBy && status >= 500) span.end(new Error(`HTTP ${status}`), `${status}`);
  else span.end(cutBy);
}
