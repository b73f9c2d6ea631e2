import assert from 'node:assert/strict';
import { Validator } from '@seriousme/openapi-schema-validator';
import { launchBrowser } from '../support/browser.js';
import { fixture, onBothTransports, useCluster } from '../support/index.js';

onBothTransports('the API description', (transport) => {
  const cluster = useCluster({
    transport,
    app: fixture('typed-io.ts'),
    args: ['--route-prefix', '/typed'],
  });

  it("is valid OpenAPI 3.1, made from the ingress's schemas", async () => {
    const document: any = await (await cluster.fetch('/-/openapi.json')).json();
    assert.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });
    const { requestBody, responses } = document.paths['/typed/greet'].post;
    assert.deepEqual(requestBody.content['application/json'].schema.required, ['name']);
    assert.deepEqual(responses[200].content['application/json'].schema.required, ['greeting']);
    const form = document.paths['/typed/upload'].post.requestBody.content['multipart/form-data'];
    assert.deepEqual(form.schema.required, ['file', 'copies', 'people']);
    assert.ok(document.paths['/typed/report'].post.responses[200].content['multipart/form-data']);
    assert.ok(document.paths['/typed'].post);
    assert.ok(document.paths['/typed/stream'].post.responses[200].content['text/event-stream']);
  });

  // The page is the same on either transport, and a browser is slow to start.
  if (transport !== 'embedded') return;

  describe('in a browser', () => {
    let browser;
    let page;
    const strays: string[] = [];

    before(async () => {
      browser = await launchBrowser();
      page = await browser.newPage();
      page.on('pageerror', (error) => strays.push(error.message));
      page.on('console', (line) => /Security Policy/.test(line.text()) && strays.push(line.text()));
      page.on('request', (sent) => sent.url().includes(cluster.url) || strays.push(sent.url()));
      await page.goto(`${cluster.url}/-/docs`);
    });
    afterEach('nothing failed or left the origin', () => assert.deepEqual(strays, []));
    after(() => browser?.close());

    async function open(name) {
      await page.getByRole('link', { name: `/typed/${name}`, exact: true }).click();
      await page.getByRole('heading', { name: `/typed/${name}` }).waitFor();
    }
    async function send(status) {
      await page.getByRole('button', { name: 'Send', exact: true }).click();
      await page.locator('output', { hasText: new RegExp(`^${status}.* request `) }).waitFor();
      return page.locator('.result').innerText();
    }
    const choose = (label, name, mimeType, text) =>
      page
        .getByLabel(label, { exact: true })
        .setInputFiles({ name, mimeType, buffer: Buffer.from(text) });

    it('sends its own sample, and shows a description as text', async () => {
      await open('greet');
      assert.match(await page.locator('main p').innerText(), /<img src=x/);
      assert.deepEqual(JSON.parse(await send(200)), { greeting: 'hello text' });
      await open('tree');
      assert.equal(JSON.parse(await send(200)).name, 'text');
    });

    it('shows errors, and 64-bit integers unrounded', async () => {
      await open('ids');
      await page.getByLabel('Body').fill('[1.5]');
      assert.match(await send(400), /Expected a whole number/);
      await page.getByLabel('Body').fill('[9007199254740993]');
      assert.equal(await send(200), '[9007199254740993]');
      assert.match(await page.locator('.curl').innerText(), /--data-binary '\[9007199254740993\]'/);
    });

    it('sends a CSV, a form and a file', async () => {
      await open('people');
      await page.getByLabel('Send as').selectOption('text/csv');
      assert.deepEqual(JSON.parse(await send(200)), [{ name: 'text', pay: 1, ok: true }]);
      await open('upload');
      await choose('file', 'a.txt', 'text/plain', '<b>');
      assert.deepEqual(JSON.parse(await send(200)), { name: 'a.txt', text: '<b>', people: 1 });
      await open('image');
      await choose('File', 'a.gif', 'image/gif', 'GIF89a');
      assert.match(await send(200), /Download 6 bytes/);
    });

    it('shows a stream while it is open, and stops it', async () => {
      await open('stream');
      await page.getByLabel('Body').fill('{ "values": [7], "stayOpen": true }');
      await page.getByRole('button', { name: 'Send', exact: true }).click();
      await page.locator('.result', { hasText: 'data: 7' }).waitFor();
      await page.getByRole('button', { name: 'Stop' }).click();
      await page.locator('output', { hasText: 'Stopped' }).waitFor();
    });
  });
});
