import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Cluster,
  defer,
  eventually,
  expectError,
  fixture,
  onBothTransports,
  ROOT,
  startCluster,
  TemporaryFolder,
  temporaryProject,
} from '../support/index.js';
import { OtlpReceiver, type ReceivedSpan } from './otlp-receiver.js';

const CLIENT_SPAN = 'b7ad6b7169203331';
const STATUS_ERROR = 2;

function newTrace(flags = '01') {
  const traceId = randomBytes(16).toString('hex');
  const traceparent = `00-${traceId}-${CLIENT_SPAN}-${flags}`;
  return { traceId, headers: { traceparent, tracestate: 'shop=1', 'x-request-id': traceId } };
}

/** The spans under `parent`, indented by depth, and sorted by name since clocks may differ. */
function outline(spans: ReceivedSpan[], parent = CLIENT_SPAN): string[] {
  return spans
    .filter(({ parentSpanId }) => parentSpanId === parent)
    .toSorted((a, b) => a.name.toLowerCase().localeCompare(b.name.toLowerCase()))
    .flatMap(({ name, spanId }) => [name, ...outline(spans, spanId).map((line) => `  ${line}`)]);
}

/** The application in a project that has its own copy of the OpenTelemetry API. */
function appWithOwnApi(): string {
  const project = temporaryProject({ 'app.mjs': readFileSync(fixture('traced.ts')) });
  const api = 'node_modules/@opentelemetry/api';
  cpSync(join(ROOT, api), project.path(api), { recursive: true });
  return project.path('app.mjs');
}

onBothTransports('tracing', (transport) => {
  const receiver = new OtlpReceiver();
  const spansOf = (traceId: string) => receiver.spans.filter((span) => span.traceId === traceId);
  let cluster: Cluster;

  before(async () => {
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: (await receiver.listen()).url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-tenant=blue%20team',
      OTEL_SERVICE_NAME: 'shop',
      OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=test',
      OTEL_BSP_SCHEDULE_DELAY: '20',
    };
    cluster = await startCluster({ transport, app: appWithOwnApi(), env });
  });

  after(async () => {
    await cluster?.close();
    receiver.close();
  });

  it("follows a traceparent through every stage, the user's spans and a handle", async () => {
    const { traceId, headers } = newTrace();
    assert.equal(await cluster.call('/shout', 'hi', { headers }), 'HI');
    await eventually(() =>
      assert.deepEqual(outline(spansOf(traceId)), [
        'POST /shout',
        '  Front.shout',
        '    decode',
        '    encode',
        '    handler',
        '      user step',
        '        Back.shout',
        '          Back.shout',
        '            decode',
        '            encode',
        '            handler',
        '          queue',
        '  queue',
      ]),
    );
    for (const { name, traceState, resource, status } of spansOf(traceId)) {
      assert.equal(traceState, 'shop=1', name);
      assert.equal(resource['service.name'], 'shop');
      assert.equal(resource['deployment.environment.name'], 'test');
      assert.notEqual(status.code, STATUS_ERROR, name);
    }
    assert.equal(receiver.exports[0].path, '/v1/traces');
    assert.equal(receiver.exports[0].headers['x-tenant'], 'blue team');
  });

  it('follows a streamed upload through a handle, with no span for each item', async () => {
    const { traceId, headers } = newTrace();
    const response = await cluster.fetch('/total', { method: 'POST', body: '1\n2\n3', headers });
    assert.equal(await response.json(), 6);
    await eventually(() =>
      assert.deepEqual(
        outline(spansOf(traceId))
          .filter((line) => /total|handler/.test(line))
          .map((line) => line.trim()),
        ['POST /total', 'Front.total', 'handler', 'Back.total', 'Back.total', 'handler'],
      ),
    );
  });

  it('puts the request id and the trace id in logs', async () => {
    const { traceId, headers } = newTrace();
    await cluster.call('/shout', 'hi', { headers: { ...headers, 'x-request-id': 'logged' } });
    const line = await eventually(
      () => cluster.logs.find(({ requestId }) => requestId === 'logged') ?? false,
    );
    assert.deepEqual([line.message, line.traceId], ['shouting', traceId]);
  });

  it("links a batch's span to each of its requests, and keeps it in a sampled trace", async () => {
    for (const traces of [
      [newTrace(), newTrace()],
      [newTrace('00'), newTrace()],
    ]) {
      await Promise.all(traces.map(({ headers }) => cluster.call('/pair', null, { headers })));
      const traceIds = traces.map(({ traceId }) => traceId).sort();
      await eventually(() => {
        const spans = traceIds.flatMap(spansOf);
        const [batch, ...others] = spans.filter(({ name }) => name === 'batch Back.pair');
        assert.deepEqual(others, []);
        assert.deepEqual(batch.links.map(({ traceId }) => traceId).sort(), traceIds);
        for (const link of batch.links.filter(({ traceId }) => spansOf(traceId).length > 0)) {
          assert.equal(spans.find(({ spanId }) => spanId === link.spanId)?.name, 'Back.pair');
        }
        assert.deepEqual(outline(spans, batch.spanId), ['user model']);
      });
    }
  });

  it("keeps a stream's spans in its trace", async () => {
    const { traceId, headers } = newTrace();
    await cluster.call('/count', undefined, { headers });
    await eventually(
      () => outline(spansOf(traceId)).filter((line) => line.trim() === 'user chunk').length === 2,
    );
  });

  it('marks the spans that a throw passes through', async () => {
    const { traceId, headers } = newTrace();
    await expectError(cluster.post('/shout', 'fail', { headers }), 500);
    await eventually(() => {
      const failed = spansOf(traceId).filter(({ status }) => status.code === STATUS_ERROR);
      assert.deepEqual(failed.map(({ name }) => name).sort(), [
        'Back.shout',
        'Back.shout',
        'Front.shout',
        'POST /shout',
        'handler',
        'handler',
      ]);
      assert.ok(failed.some(({ status }) => status.message === 'cannot shout'));
    });
  });

  it('starts a trace for a malformed traceparent, and none for an unsampled one', async () => {
    const unsampled = newTrace('00');
    await cluster.call('/shout', 'hi', unsampled);
    const headers = { traceparent: 'nonsense', 'x-request-id': 'malformed' };
    await cluster.call('/shout', 'hi', { headers });
    await eventually(() => {
      const root = receiver.spans.find(
        (span) => span.attributes['troupe.request_id'] === 'malformed' && !span.parentSpanId,
      );
      assert.equal(spansOf(root.traceId).length, 13);
    });
    assert.deepEqual(spansOf(unsampled.traceId), []);
  });
});

describe('tracing in other settings', () => {
  async function startReceiver() {
    const receiver = await new OtlpReceiver().listen();
    defer(() => receiver.close());
    return receiver;
  }

  /** Makes every process note each OpenTelemetry file that it loads. */
  function watchModules() {
    const folder = new TemporaryFolder({
      'watch.cjs': `
        const { prototype } = require('node:module');
        const { load } = prototype;
        prototype.load = function (file) {
          if (file.includes('@opentelemetry')) {
            require('node:fs').appendFileSync(__dirname + '/loaded', file + '\\n');
          }
          return load.call(this, file);
        };`,
    });
    return {
      NODE_OPTIONS: `--require ${JSON.stringify(folder.path('watch.cjs'))}`,
      anyLoaded: () => existsSync(folder.path('loaded')),
    };
  }

  it('loads nothing of OpenTelemetry while it is off', async () => {
    const { NODE_OPTIONS, anyLoaded } = watchModules();
    const env = { NODE_OPTIONS, OTEL_SERVICE_NAME: 'shop' };
    const cluster = await startCluster({ app: fixture('batching-small-cap.ts'), env });
    await cluster.call('/', {}, newTrace());
    assert.equal(anyLoaded(), false);
  });

  it('sends protobuf, obeys the sampler, warns of grpc, and flushes at exit', async () => {
    const receiver = await startReceiver();
    const { NODE_OPTIONS, anyLoaded } = watchModules();
    const env = {
      NODE_OPTIONS,
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${receiver.url}/own/path`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
      OTEL_TRACES_SAMPLER: 'parentbased_always_off',
      OTEL_BSP_SCHEDULE_DELAY: '3600000',
    };
    const cluster = await startCluster({ app: fixture('batching-small-cap.ts'), env });
    const sampled = newTrace();
    await cluster.call('/', {}, sampled);
    await cluster.call('/', {}, { headers: { 'x-request-id': 'not-sampled' } });
    assert.equal(anyLoaded(), true);
    assert.deepEqual(receiver.exports, []);
    assert.equal((await cluster.main.stop()).code, 0);

    for (const { path, headers } of receiver.exports) {
      assert.deepEqual([path, headers['content-type']], ['/own/path', 'application/x-protobuf']);
    }
    const sent = Buffer.concat(receiver.exports.map(({ body }) => body));
    for (const part of [Buffer.from(sampled.traceId, 'hex'), 'POST /', 'batch Cramped.call']) {
      assert.ok(sent.includes(part), `${part} was not exported`);
    }
    assert.ok(!sent.includes('not-sampled'));
    assert.ok(cluster.logs.some(({ message }) => /"grpc".*HTTP port/.test(message)));
  });

  it('serves and exits as usual while the collector hangs, and then is gone', async () => {
    const receiver = await startReceiver();
    receiver.answers = false;
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
      OTEL_EXPORTER_OTLP_TIMEOUT: '300',
      OTEL_BSP_SCHEDULE_DELAY: '20',
    };
    const cluster = await startCluster({ app: fixture('batching-small-cap.ts'), env });
    const statuses = new Set<number>();
    const serveUntilLogged = (cause: RegExp) =>
      eventually(async () => {
        const { status } = await cluster.post('/', {});
        statuses.add(status);
        return cluster.logs.some(({ message }) => cause.test(message));
      });
    await serveUntilLogged(/Traces were not exported: .*timed out/);
    receiver.close();
    await serveUntilLogged(/Traces were not exported: .*ECONNREFUSED/);
    assert.deepEqual([...statuses], [200]);
    assert.equal((await cluster.main.stop()).code, 0);
  });
});
