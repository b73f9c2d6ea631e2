import { messageOf } from '../errors/thrown.js';
import type { Logger } from '../log/logger.js';
import { readTracingSettings } from './settings.js';
import { tracer, useTracer } from './tracer.js';

/**
 * Switches tracing on if the standard `OTEL_*` variables ask for it, and otherwise loads nothing.
 * It never rejects: serving matters more than tracing. `resourceAttributes` describe this process,
 * and `OTEL_SERVICE_NAME` and `OTEL_RESOURCE_ATTRIBUTES` override them.
 */
export async function startTracing(
  resourceAttributes: Record<string, string>,
  log: Logger,
): Promise<void> {
  const { settings, warnings } = readTracingSettings(process.env);
  for (const warning of warnings) log.warn(warning);
  if (!settings) return;
  try {
    const { createTracer } = await import('./create-tracer.js');
    // Several roles may share a process, and OpenTelemetry has room for one provider.
    if (!tracer) useTracer(createTracer(settings, resourceAttributes, log));
  } catch (error) {
    log.warn(`Tracing is off, because OpenTelemetry did not start: ${messageOf(error)}`);
  }
}
