import assert from 'node:assert/strict';
import { eventually, fixture, type Transport, useCluster } from '../support/index.js';
import { OtlpReceiver } from './otlp-receiver.js';

export const MAX_BODY_BYTES = 2_000_000;
const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
const CLIENT_SPAN_ID = 'b7ad6b7169203331';
export const traceparent = `00-${TRACE_ID}-${CLIENT_SPAN_ID}-01`;

/** The applications of test/apps/protocols, with gRPC on, and traces for calls that bring one. */
export function useProtocolsCluster(transport: Transport, app = 'protocols/troupe.yaml') {
  const receiver = new OtlpReceiver();
  const env: Record<string, string> = {
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_TRACES_SAMPLER: 'parentbased_always_off',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  };
  before(async () => {
    env.OTEL_EXPORTER_OTLP_ENDPOINT = (await receiver.listen()).url;
  });
  const args = ['--max-body-bytes', `${MAX_BODY_BYTES}`];
  const cluster = useCluster({
    transport,
    app: fixture(app),
    grpc: true,
    env,
    args,
  });
  after(() => receiver.close());

  const logged = (requestId: string, text: string) =>
    eventually(
      () =>
        cluster.logs.find(
          (record) => record.requestId === requestId && JSON.stringify(record).includes(text),
        ) ?? false,
      { what: `"${text}" in the log of ${requestId}` },
    );

  /** The proxy's span under the client's, once a span of the replica has come in under it. */
  const serverSpan = () =>
    eventually(() => {
      const spans = receiver.spans.filter(({ traceId }) => traceId === TRACE_ID);
      const server = spans.find(({ parentSpanId }) => parentSpanId === CLIENT_SPAN_ID)!;
      assert.ok(spans.some((span) => span.parentSpanId === server.spanId && span.name !== 'queue'));
      return server;
    });

  const counted = (name: string, labels: Record<string, string>) =>
    eventually(async () => (await cluster.metrics()).value(name, labels) ?? false, {
      what: `${name} ${JSON.stringify(labels)}`,
    });

  return { cluster, logged, serverSpan, counted };
}
