export type SpanAttributes = Record<string, string | number | boolean | undefined>;

export interface SpanOptions {
  /** As `Query.trace` carries it. Without one, the span joins a link's trace or starts one. */
  parent?: string | undefined;
  kind?: 'server' | 'client' | 'internal';
  attributes?: SpanAttributes;
  /** Related spans, each as `Query.trace` carries it. */
  links?: readonly string[];
}

export interface Span {
  /** This span as the parent of others, in the form of `Query.trace`. */
  readonly context: string;
  readonly traceId: string;
  /** Makes this the active OpenTelemetry span, so that users' own spans nest under it. */
  run<Result>(work: () => Result): Result;
  setAttributes(attributes: SpanAttributes): void;
  /** With an error, the span is marked as failed. `type` overrides its `error.type`. */
  end(error?: unknown, type?: string): void;
}

/** The narrow edge behind which OpenTelemetry stays unloaded until it is switched on. */
export interface Tracer {
  start(name: string, options: SpanOptions): Span;
  /** The active span, ours or a user's, in the form of `Query.trace`. */
  activeContext(): string | undefined;
  /** Exports what is still buffered. */
  shutdown(): Promise<void>;
}

/** Undefined while tracing is off, so that `tracer?.start(...)` builds no arguments. */
export let tracer: Tracer | undefined;

export function useTracer(started: Tracer | undefined): void {
  tracer = started;
}
