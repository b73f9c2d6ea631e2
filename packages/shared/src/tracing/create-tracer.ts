import { setTimeout as sleep } from 'node:timers/promises';
import {
  context,
  isSpanContextValid,
  type Span as OtelSpan,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api';
import { globalErrorHandler } from '@opentelemetry/core';
import { ServeError } from '../errors/serve-error.js';
import { toError } from '../errors/thrown.js';
import type { Logger } from '../log/logger.js';
import { installation, PACKAGE_NAME } from '../process/installation.js';
import { logDiagnostics } from './diagnostics.js';
import { registerProvider } from './provider.js';
import type { TracingSettings } from './settings.js';
import { formatTraceContext, parseTraceContext } from './trace-context.js';
import type { Span, SpanAttributes, Tracer } from './tracer.js';

/** The exporter retries a dead collector for ten seconds, which no exit should wait for. */
const SHUTDOWN_TIMEOUT_MS = 1000;

const KINDS = { server: SpanKind.SERVER, client: SpanKind.CLIENT, internal: SpanKind.INTERNAL };

export function createTracer(
  settings: TracingSettings,
  resourceAttributes: Record<string, string>,
  log: Logger,
): Tracer {
  logDiagnostics(log);
  const provider = registerProvider(settings, resourceAttributes);
  const spans = provider.getTracer(PACKAGE_NAME, installation().version);
  return {
    start(name, { parent, kind = 'internal', attributes, links = [] }) {
      const linked = links.flatMap((link) => parseTraceContext(link) ?? []);
      const parentSpan = parent === undefined ? firstSampled(linked) : parseTraceContext(parent);
      // Never the active context: a queue or a batch runs in that of whoever happened to wake it.
      const under = parentSpan ? trace.setSpanContext(ROOT_CONTEXT, parentSpan) : ROOT_CONTEXT;
      const options = {
        kind: KINDS[kind],
        attributes,
        links: linked.map((each) => ({ context: each })),
      };
      return new OpenSpan(spans.startSpan(name, options, under));
    },
    activeContext() {
      const active = trace.getActiveSpan()?.spanContext();
      return active && isSpanContextValid(active) ? formatTraceContext(active) : undefined;
    },
    async shutdown() {
      const flushed = provider.shutdown().catch(globalErrorHandler);
      await Promise.race([flushed, sleep(SHUTDOWN_TIMEOUT_MS, undefined, { ref: false })]);
    },
  };
}

/**
 * A batch joins the trace of one of its requests. In a trace of its own it would be sampled by
 * chance: kept for requests that nobody traces, and missing for those that somebody does.
 */
function firstSampled(spans: readonly SpanContext[]): SpanContext | undefined {
  return spans.find((span) => span.traceFlags & TraceFlags.SAMPLED) ?? spans[0];
}

/** One of a few values, as the conventions ask: a `ServeError`'s code, or another's name. */
function typeOf(error: Error): string {
  const type: unknown = error instanceof ServeError ? error.code : error.name;
  return typeof type === 'string' && type !== '' ? type : '_OTHER';
}

class OpenSpan implements Span {
  readonly #span: OtelSpan;

  constructor(span: OtelSpan) {
    this.#span = span;
  }

  get context(): string {
    return formatTraceContext(this.#span.spanContext());
  }

  get traceId(): string {
    return this.#span.spanContext().traceId;
  }

  run<Result>(work: () => Result): Result {
    return context.with(trace.setSpan(ROOT_CONTEXT, this.#span), work);
  }

  setAttributes(attributes: SpanAttributes): void {
    if (this.#span.isRecording()) this.#span.setAttributes(attributes);
  }

  end(thrown?: unknown, type?: string): void {
    // Unsampled, or ended already.
    if (!this.#span.isRecording()) return;
    if (thrown !== undefined) {
      const error = toError(thrown);
      this.#span.recordException(error);
      this.#span.setAttribute('error.type', type ?? typeOf(error));
      this.#span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
    }
    this.#span.end();
  }
}
