import { hostname } from 'node:os';
import { context, propagation, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ConsoleSpanExporter,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base';
import type { Exporter, TracingSettings } from './settings.js';

const EXPORTERS: Record<Exporter, new () => SpanExporter> = {
  'http/protobuf': ProtobufExporter,
  'http/json': JsonExporter,
  console: ConsoleSpanExporter,
};

/** Registered globally, where an application's own copy of `@opentelemetry/api` finds it. */
export function registerProvider(
  settings: TracingSettings,
  resourceAttributes: Record<string, string>,
): BasicTracerProvider {
  const ours = {
    'service.name': 'troupe',
    'host.name': hostname(),
    'process.pid': process.pid,
    ...resourceAttributes,
  };
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes(ours))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: settings.exporters.map((name) => new BatchSpanProcessor(new EXPORTERS[name]())),
  });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  trace.setGlobalTracerProvider(provider);
  return provider;
}
