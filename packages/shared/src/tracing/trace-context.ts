import { createTraceState, isSpanContextValid, type SpanContext } from '@opentelemetry/api';
import { parseTraceParent } from '@opentelemetry/core';

/** In the form of `Query.trace`: a `traceparent`, then a space and the `tracestate`, if any. */
export function formatTraceContext(span: SpanContext): string {
  const flags = span.traceFlags.toString(16).padStart(2, '0');
  const parent = `00-${span.traceId}-${span.spanId}-${flags}`;
  const state = span.traceState?.serialize();
  return state ? `${parent} ${state}` : parent;
}

/** Undefined for a malformed one, which the W3C standard says to ignore. */
export function parseTraceContext(text: string): SpanContext | undefined {
  const space = text.indexOf(' ');
  const span = parseTraceParent(space < 0 ? text : text.slice(0, space));
  if (!span || !isSpanContextValid(span)) return undefined;
  if (space >= 0) span.traceState = createTraceState(text.slice(space + 1));
  return { ...span, isRemote: true };
}
