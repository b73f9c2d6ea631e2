import { DiagLogLevel, diag } from '@opentelemetry/api';
import { diagLogLevelFromString, setGlobalErrorHandler } from '@opentelemetry/core';
import { toError } from '../errors/thrown.js';
import { type Logger, redactUrls } from '../log/logger.js';

const REPEAT_AFTER_MS = 60_000;

/** Puts OpenTelemetry's complaints in our log. Left alone, it drops spans in silence. */
export function logDiagnostics(log: Logger): void {
  const warn = atMostOnceAMinute(log);
  const debug = (message: string): void => log.debug(`OpenTelemetry: ${redactUrls(message)}`);
  const complain = (message: string): void => warn(`OpenTelemetry: ${message}`);
  diag.setLogger(
    { error: complain, warn: complain, info: debug, debug, verbose: debug },
    {
      logLevel:
        diagLogLevelFromString(process.env.OTEL_LOG_LEVEL || undefined) ?? DiagLogLevel.WARN,
      suppressOverrideMessage: true,
    },
  );
  setGlobalErrorHandler((thrown) => {
    // A refused connection to a name with two addresses has a code and no message.
    const { message, code } = toError(thrown) as Error & { code?: unknown };
    warn(
      `Traces were not exported: ${message || code}. Check the collector, and that the endpoint ` +
        'is its OTLP/HTTP port.',
    );
  });
}

/** A collector that is down fails every export, for as long as it is down. */
function atMostOnceAMinute(log: Logger): (message: string) => void {
  const seen = new Set<string>();
  setInterval(() => seen.clear(), REPEAT_AFTER_MS).unref();
  return (message) => {
    const kind = message.replace(/\d+/g, '');
    if (!seen.has(kind)) log.warn(redactUrls(message));
    seen.add(kind);
  };
}
