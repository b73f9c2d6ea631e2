import assert from 'node:assert/strict';
import { readTracingSettings } from '../src/tracing/settings.js';
import { formatTraceContext, parseTraceContext } from '../src/tracing/trace-context.js';

const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://localhost:4318' };

describe('the OTEL_* variables', () => {
  for (const [env, exporters, warning] of [
    [{}, undefined],
    [{ OTEL_SERVICE_NAME: 'shop', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, undefined],
    [endpoint, ['http/protobuf']],
    [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://localhost/spans' }, ['http/protobuf']],
    [{ OTEL_TRACES_EXPORTER: 'OTLP, console' }, ['http/protobuf', 'console']],
    [{ ...endpoint, OTEL_TRACES_EXPORTER: 'none' }, undefined],
    [{ ...endpoint, OTEL_SDK_DISABLED: 'TRUE' }, undefined],
    [{ ...endpoint, OTEL_SDK_DISABLED: 'false', OTEL_TRACES_EXPORTER: '' }, ['http/protobuf']],
    [
      {
        ...endpoint,
        OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
        OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json',
      },
      ['http/json'],
    ],
    [{ ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, ['http/protobuf'], /"grpc".*4318/],
    [{ OTEL_TRACES_EXPORTER: 'zipkin' }, undefined, /"zipkin". Use otlp, console or none/],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'localhost:4318' }, undefined, /ENDPOINT must be a URL/],
  ] as const) {
    it(`${JSON.stringify(env)} give ${exporters ?? 'no tracing'}`, () => {
      const { settings, warnings } = readTracingSettings(env);
      assert.deepEqual(settings?.exporters, exporters);
      assert.match(warnings.join(), warning ?? /^$/);
    });
  }
});

describe('a trace context', () => {
  const parent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';

  it('keeps its flags and its tracestate', () => {
    for (const text of [parent, parent.replace(/1$/, '0'), `${parent} a=1,b=two words`]) {
      assert.equal(formatTraceContext(parseTraceContext(text)), text);
    }
  });

  it('is ignored when malformed', () => {
    for (const text of [
      '',
      'nonsense',
      parent.slice(1),
      `00-${'0'.repeat(32)}${parent.slice(35)}`,
    ]) {
      assert.equal(parseTraceContext(text), undefined);
    }
  });
});
