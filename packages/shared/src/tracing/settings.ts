// Every process reads this, traced or not, so it must import nothing of OpenTelemetry.

export type Exporter = 'http/protobuf' | 'http/json' | 'console';

export interface TracingSettings {
  exporters: Exporter[];
}

type Environment = Record<string, string | undefined>;
type Variable = { name: string; value: string };

/**
 * Tracing is on once an endpoint or an exporter is named. What the OpenTelemetry SDK reads for
 * itself (headers, sampler, timeouts, limits) is left to it.
 */
export function readTracingSettings(env: Environment): {
  settings: TracingSettings | undefined;
  warnings: string[];
} {
  const warnings: string[] = [];
  const exporters: Exporter[] = [];
  for (const name of exporterNames(env)) {
    if (name === 'console') exporters.push(name);
    else if (name === 'otlp') exporters.push(...otlpExporter(env, warnings));
    else warnings.push(`OTEL_TRACES_EXPORTER names "${name}". Use otlp, console or none.`);
  }
  return { settings: exporters.length > 0 ? { exporters } : undefined, warnings };
}

function exporterNames(env: Environment): Set<string> {
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true') return new Set();
  const listed = env.OTEL_TRACES_EXPORTER?.toLowerCase().match(/[^\s,]+/g);
  const names: string[] = listed ?? (otlpVariable(env, 'ENDPOINT') ? ['otlp'] : []);
  return new Set(names.includes('none') ? [] : names);
}

function otlpExporter(env: Environment, warnings: string[]): Exporter[] {
  const endpoint = otlpVariable(env, 'ENDPOINT');
  if (endpoint && !(/^https?:\/\//i.test(endpoint.value) && URL.canParse(endpoint.value))) {
    // The SDK would fall back to localhost, and send traces where nobody asked for them.
    warnings.push(
      `No traces are sent: ${endpoint.name} must be a URL, such as http://localhost:4318.`,
    );
    return [];
  }
  const protocol = otlpVariable(env, 'PROTOCOL');
  if (!protocol) return ['http/protobuf'];
  const value = protocol.value.toLowerCase();
  if (value === 'http/protobuf' || value === 'http/json') return [value];
  warnings.push(
    `${protocol.name} is "${protocol.value}", but Troupe exports only http/protobuf and ` +
      "http/json. It uses http/protobuf: point the endpoint at the collector's HTTP port, " +
      'usually 4318.',
  );
  return ['http/protobuf'];
}

/** The variable for traces wins over the one for all signals. An empty one counts as unset. */
function otlpVariable(env: Environment, suffix: string): Variable | undefined {
  return [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`]
    .map((name) => ({ name, value: env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}
