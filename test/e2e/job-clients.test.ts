import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { Validator } from '@seriousme/openapi-schema-validator';
import type { Job } from '@troupe/protocol/jobs/job';
import type { Browser, Page } from 'playwright-core';
import { z } from 'zod';
import { fromValue } from '../../packages/proxy/test/bento-messages.js';
import { launchBrowser } from '../support/browser.js';
import { eventually, fixture, Gate, onBothTransports, useCluster } from '../support/index.js';
import { expectStatus, GrpcClient } from './grpc-client.js';
import { OtlpReceiver } from './otlp-receiver.js';

const STATUS_ERROR = 2;
const SIGNED_IN = { authorization: 'Bearer ok' };

onBothTransports('jobs, as clients see them', (transport) => {
  const receiver = new OtlpReceiver();
  const env: Record<string, string> = {
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_TRACES_SAMPLER: 'parentbased_always_off',
    OTEL_BSP_SCHEDULE_DELAY: '50',
  };
  before(async () => {
    env.OTEL_EXPORTER_OTLP_ENDPOINT = (await receiver.listen()).url;
  });
  const app = fixture('job-clients/troupe.yaml');
  const cluster = useCluster({ transport, app, grpc: true, env });
  after(() => receiver.close());

  const resultOf = (path: string) =>
    cluster.fetch(`${path}/result`, { headers: { prefer: 'wait=30', ...SIGNED_IN } });

  describe('in OpenAPI', () => {
    let document: any;
    before(async () => {
      document = await (await cluster.fetch('/-/openapi.json')).json();
    });

    it('is valid, and asks for a key only to submit to an actor', async () => {
      assert.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });
      const names = (path: string, verb: string) =>
        document.paths[path][verb].parameters.map(({ name }) => name);
      assert.deepEqual(names('/studio/work', 'post'), ['Idempotency-Key']);
      assert.deepEqual(names('/desk', 'post'), ['x-troupe-key', 'Idempotency-Key']);
      assert.deepEqual(names('/desk/call/{id}', 'get'), ['id']);
      assert.deepEqual(names('/desk/call/{id}', 'delete'), ['id']);
      assert.deepEqual(names('/desk/call/{id}/result', 'get'), ['id', 'Prefer']);
    });

    it('lists each answer that a job gives, with its schema', async () => {
      const ask = async (verb: string, template: string, status: number, id = '', init = {}) => {
        const path = template.replace('{id}', id);
        const response = await cluster.fetch(path, { method: verb.toUpperCase(), ...init });
        assert.equal(response.status, status);
        const { schema } =
          document.paths[template][verb].responses[status].content['application/json'];
        const named = document.components.schemas[schema.$ref?.split('/').at(-1)] ?? schema;
        const body: any = await response.json();
        z.fromJSONSchema({ ...named, additionalProperties: false }).parse(body);
        return body;
      };
      const submit = (status: number, order: object) =>
        ask('post', '/studio/work', status, '', {
          headers: { 'content-type': 'application/json', 'idempotency-key': 'documented' },
          body: JSON.stringify(order),
        });
      const { id } = await submit(202, { gate: new Gate().path });
      await submit(422, {});
      await ask('post', '/studio/echo', 400);
      await eventually(
        async () => (await ask('get', '/studio/work/{id}', 200, id)).progress ?? false,
      );
      await ask('get', '/studio/work/{id}/result', 202, id);
      await ask('delete', '/studio/work/{id}', 200, id);
      await ask('get', '/studio/work/{id}/result', 409, id);
      await ask('get', '/studio/echo/{id}', 404, id);

      const refused = await cluster.call('/studio/work', { refuse: 'No.' });
      await resultOf(`/studio/work/${refused.id}`);
      assert.equal((await ask('get', '/studio/work/{id}', 200, refused.id)).error.status, 422);
    });
  });

  describe('over gRPC', () => {
    let client: GrpcClient;
    before(() => {
      client = new GrpcClient(cluster.grpcAddress);
    });
    after(() => client.close());
    const tensors = (x: number) => ({
      multipart: { fields: { x: { ndarray: { float_values: [x] } } } },
    });

    it('returns the Job as JSON whatever the result is, and once for each key', async () => {
      const key = { 'idempotency-key': 'once' };
      const submit = async () =>
        fromValue((await client.call('echo', tensors(1), key)).json) as Job;
      const { id, status, attempts } = await submit();
      assert.deepEqual([status, attempts], ['queued', 0]);
      assert.deepEqual(await (await resultOf(`/studio/echo/${id}`)).json(), { x: [1] });
      assert.equal((await submit()).id, id);
      const other = client.start({ api_name: 'echo', ...tensors(2) }, key);
      await expectStatus(other, 'FAILED_PRECONDITION');
    });

    it("takes a file as bytes, and an actor's key", async () => {
      const bytes = await client.call('shout', { serialized_bytes: Buffer.from('a,b') });
      const shouted = await resultOf(`/studio/shout/${(fromValue(bytes.json) as Job).id}`);
      assert.equal(await shouted.text(), 'A,B');
      const metadata = { application: 'desk', 'x-troupe-key': 'ada', ...SIGNED_IN };
      const { json } = await client.call('call', { text: { value: '' } }, metadata);
      const result = await resultOf(`/desk/call/${(fromValue(json) as Job).id}`);
      assert.deepEqual(await result.json(), { key: 'ada' });
    });

    it('says so in the service metadata', async () => {
      const { apis } = (await client.serviceMetadata()).reply;
      const { input, output, docs } = apis.find(({ name }) => name === 'echo');
      assert.deepEqual(
        [input.descriptor_id, output.descriptor_id],
        ['bentoml.io.Multipart', 'bentoml.io.JSON'],
      );
      assert.match(docs, /^Gives it back\.\n\nSubmits a job/);
    });
  });

  it('is no model of the Open Inference Protocol, and says where to submit it', async () => {
    const inputs = [{ name: 'x', datatype: 'FP32', shape: [1], data: [1] }];
    for (const response of [
      await cluster.fetch('/v2/models/echo'),
      await cluster.fetch('/v2/models/echo/ready'),
      await cluster.post('/v2/models/default.echo/infer', { inputs }),
    ]) {
      assert.equal(response.status, 404);
      assert.match(await response.text(), /is a job.* POST \/studio\/echo\./);
    }
  });

  describe('in traces', () => {
    /** Submits in a trace of its own, and gives each attempt's span with its ancestors' names. */
    async function attemptsOf(path: string, input: unknown, count = 1) {
      const traceId = randomBytes(16).toString('hex');
      const traceparent = `00-${traceId}-b7ad6b7169203331-01`;
      const headers = { traceparent, 'x-troupe-key': 'ada', ...SIGNED_IN };
      const { id } = await cluster.call(path, input, { headers });
      return eventually(() => {
        const spans = receiver.spans.filter((span) => span.traceId === traceId);
        const lineOf = (spanId?: string): string[] => {
          const span = spans.find((each) => each.spanId === spanId);
          return span ? [...lineOf(span.parentSpanId), span.name] : [];
        };
        const attempts = spans
          .filter(({ attributes }) => attributes['troupe.job.id'] === id)
          .map(({ spanId, attributes, status }) => ({
            line: lineOf(spanId).join(' > '),
            attempt: Number(attributes['troupe.job.attempt']),
            error: status.code === STATUS_ERROR && attributes['error.type'],
          }));
        assert.equal(attempts.length, count);
        for (const { line } of attempts) assert.match(line, /^POST /);
        return attempts;
      });
    }

    it('has each attempt under the request that submitted it', async () => {
      const line = 'POST /studio/work > Studio.work > handler > Studio.work';
      assert.deepEqual(await attemptsOf('/studio/work', { failures: 1 }, 2), [
        { line, attempt: 1, error: 'Error' },
        { line, attempt: 2, error: false },
      ]);
    });

    it('follows a handle, and a reminder on an actor', async () => {
      const [delegated] = await attemptsOf('/studio/delegate', {});
      assert.equal(
        delegated.line,
        'POST /studio/delegate > Studio.delegate > handler > Worker.work',
      );
      const [reminder] = await attemptsOf('/desk/remind', undefined);
      assert.match(reminder.line, /^POST \/desk\/remind > Desk\.remind > .*handler > Desk\.call$/);
    });

    it('marks an attempt that ran out of time', async () => {
      const [{ error }] = await attemptsOf('/studio/brief', { gate: new Gate().path });
      assert.equal(error, 'timeout');
    });
  });

  // The page is the same on either transport, and a browser is slow to start.
  if (transport !== 'embedded') return;

  describe('on the page', () => {
    let browser: Browser;
    let page: Page;
    const strays: string[] = [];

    before(async () => {
      browser = await launchBrowser();
      page = await browser.newPage();
      page.on('pageerror', (error) => strays.push(error.message));
      page.on('console', (line) => /Security Policy/.test(line.text()) && strays.push(line.text()));
      await page.goto(`${cluster.url}/-/docs`);
    });
    afterEach('no script failed', () => assert.deepEqual(strays, []));
    after(() => browser?.close());

    const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
    const shows = (selector: string, hasText: string | RegExp) =>
      page.locator(selector, { hasText }).waitFor();
    async function open(name: string) {
      await page.getByRole('link', { name, exact: true }).click();
      await page.getByRole('heading', { name }).waitFor();
    }
    async function submit(order: object) {
      await open('/studio/work');
      await page.getByLabel('Body').fill(JSON.stringify(order));
      await press('Send');
    }

    it('shows progress, finds the job again after a reload, and shows its result', async () => {
      const gate = new Gate();
      await submit({ gate: gate.path });
      await shows('.job-progress', '<b>busy</b>');
      assert.equal(await page.getByRole('progressbar').getAttribute('value'), '40');
      const id = await page.getByLabel('Job id').inputValue();
      await page.reload();
      await page.getByLabel('Job id').fill(id);
      await press('Follow');
      await shows('.job-state', 'running · attempt 1');
      gate.open();
      await shows('.result', '"attempt": 1');
      await shows('.job-state', 'succeeded');
    });

    it('goes on asking through a lost connection, and cancels', async () => {
      await submit({ gate: new Gate().path });
      await shows('.job-state', 'running');
      await page.context().setOffline(true);
      await shows('.job-state', 'Asking again');
      await page.context().setOffline(false);
      await press('Cancel job');
      await shows('.job-state', 'cancelled');
      await shows('output', /^409/);
    });

    it('shows a failure as text, and says when an id is unknown', async () => {
      await submit({ refuse: '<i>No</i>' });
      await shows('.job-state', 'failed · attempt 1 · <i>No</i>');
      await shows('output', /^422/);
      await page.getByLabel('Job id').fill('nothing');
      await press('Follow');
      await shows('.job-state', 'Cannot follow it · 404');
    });

    it('takes a file, and offers the result as one', async () => {
      await open('/studio/shout');
      const file = { name: 'a.csv', mimeType: 'text/csv', buffer: Buffer.from('a,b') };
      await page.getByLabel('File', { exact: true }).setInputFiles(file);
      await press('Send');
      const download = page.waitForEvent('download');
      await page.getByRole('link', { name: 'Download 3 bytes' }).click();
      assert.equal(await text(await (await download).createReadStream()), 'A,B');
    });

    it("sends an actor's key, and the user's headers with every request", async () => {
      await open('/desk');
      await page.getByLabel('x-troupe-key').fill('李é');
      await page.getByText('Headers').click();
      await page.getByLabel('One a line').fill('authorization: Bearer ok');
      await press('Send');
      await shows('.result', '"key": "李é"');
    });
  });
});
