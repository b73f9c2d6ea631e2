import assert from 'node:assert/strict';
import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Browser, Locator, Page } from 'playwright-core';
import { launchBrowser } from '../support/browser.js';
import {
  fixture,
  Gate,
  startCluster,
  succeed,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const PHONE = { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true };

// The page talks only to the proxy, so one transport shows all that is its own.
describe('/-/docs, on a phone', () => {
  const cluster = useCluster({ app: fixture('docs-page.mjs') });
  const strays: string[] = [];
  let browser: Browser;
  let page: Page;

  before(async () => {
    browser = await launchBrowser();
    page = await browser.newPage(PHONE);
    page.on('pageerror', (error) => strays.push(error.message));
    page.on('console', (line) => /Security Policy/.test(line.text()) && strays.push(line.text()));
  });
  afterEach('no script failed, and nothing is wider than the screen', async () => {
    assert.deepEqual(strays, []);
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 375);
  });
  after(() => browser?.close());

  const field = (label: string) => page.getByLabel(label, { exact: true });
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const shows = (selector: string, hasText: string | RegExp) =>
    page.locator(selector, { hasText }).waitFor();
  async function open(name: string, address = '/-/docs') {
    await page.goto(cluster.url + address);
    await page.getByRole('link', { name, exact: true }).tap();
    await page.getByRole('heading', { name }).waitFor();
  }
  async function send(status = /^200.* request /) {
    await button('Send').tap();
    await shows('output', status);
    return page.locator('.result').innerText();
  }
  /** Sends the form, and runs its curl command in `cwd`, which must give the same. */
  async function sendBothWays(cwd?: string) {
    const answer = JSON.parse(await send());
    const command = await page.locator('.curl').innerText();
    assert.deepEqual(JSON.parse(await succeed('sh', ['-c', `${command} -s`], { cwd })), answer);
    return answer;
  }
  async function assertInView(part: Locator) {
    const { y, height } = (await part.boundingBox())!;
    assert.ok(y >= 0 && y + height <= PHONE.viewport.height, `It is at ${y}.`);
  }
  async function downloaded() {
    const download = page.waitForEvent('download');
    await page.getByRole('link', { name: /^Download/ }).tap();
    const file = await download;
    return { name: file.suggestedFilename(), bytes: await buffer(await file.createReadStream()) };
  }

  it('brings the chosen endpoint into view, and then its response, at /-/docs/ too', async () => {
    await open('/echo', '/-/docs/');
    await assertInView(field('Body'));
    await send();
    await assertInView(page.locator('output'));
    await assertInView(page.locator('.result'));
    const link = await page.getByRole('link', { name: 'openapi.json' }).getAttribute('href');
    assert.equal(link, `${cluster.url}/-/openapi.json`);
  });

  it('sends and stops a stream by keyboard alone', async () => {
    async function enter(target: Locator, mostTabs: number) {
      for (let tabs = 0; !(await target.and(page.locator(':focus')).count()); tabs++) {
        assert.ok(tabs < mostTabs, `${target} is over ${mostTabs} tabs away.`);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    }
    await page.goto(`${cluster.url}/-/docs`);
    await shows('h2', '/echo');
    await enter(page.getByRole('link', { name: '/endless' }), 6);
    await shows('h2', '/endless');
    await enter(button('Send'), 6);
    await shows('.result', 'more more');
    await assertInView(button('Stop'));
    await enter(button('Stop'), 1);
    await shows('output', /^Stopped/);
    assert.equal(await page.locator(':focus').getAttribute('aria-label'), 'Response');
  });

  it('shows either the file or the text, and sends that one', async () => {
    const project = temporaryProject({ 'a.json': '"from the file"' });
    await open('/echo');
    await field('Body').fill('"typed first"');
    await field('Or send a file').setInputFiles(project.path('a.json'));
    assert.equal(await field('Body').inputValue(), '');
    assert.equal((await sendBothWays(project.path(''))).input, 'from the file');
    await button('Remove the file').tap();
    assert.equal((await sendBothWays()).input, 'typed first');
    await field('Or send a file').setInputFiles(project.path('a.json'));
    await field('Body').fill('"it\'s typed last"');
    assert.equal(await field('Or send a file').inputValue(), '');
    assert.equal((await sendBothWays()).input, "it's typed last");
  });

  it('does the same for a part of a form, and leaves out an optional one that is empty', async () => {
    const project = temporaryProject({ 'a, b.csv': 'n\n5\n' });
    await open('/form');
    await page.getByLabel('Send as').selectOption('multipart/form-data');
    await field('Or rows from a file').setInputFiles(project.path('a, b.csv'));
    assert.deepEqual(await sendBothWays(project.path('')), { rows: [{ n: 5 }], limit: 1 });
    await field('rows').fill('[{"n":6}]');
    await field('limit').fill('');
    assert.deepEqual(await sendBothWays(), { rows: [{ n: 6 }] });
  });

  it('sends the headers that it shows, or says why it cannot', async () => {
    await open('/echo');
    await page.getByText('Headers').tap();
    await field('Body').fill('@ada');
    await field('One a line').fill('Content-Type: text/plain\nx-note: é李');
    const { input, type } = await sendBothWays();
    assert.deepEqual([input, type], ['@ada', 'text/plain']);
    await field('One a line').fill('cookie: a=1');
    await send(/^Not sent.*does not let a page set cookie/);
    await field('One a line').fill('Bearer 123');
    await send(/^Not sent.*"Bearer 123" is not a header/);
  });

  it('says to pick a file again when it has changed on disk, or gone', async () => {
    const path = temporaryProject({ 'a.json': '1' }).path('a.json');
    utimesSync(path, 1e9, 1e9);
    await open('/echo');
    await field('Or send a file').setInputFiles(path);
    assert.equal(JSON.parse(await send()).input, 1);
    writeFileSync(path, '22');
    await send(/^Not sent.*a\.json has changed.*Pick it again/);
    await field('Or send a file').setInputFiles(path);
    assert.equal(JSON.parse(await send()).input, 22);
    rmSync(path);
    await send(/^Not sent.*Pick it again/);
  });

  it('sends a stream of lines, and one of bytes', async () => {
    await open('/doubled');
    await shows('form p', 'A stream of JSON items');
    assert.equal(await send(), '{"n":2}\n{"n":2}\n');
    await field('Body').fill('{"n":"one"}');
    assert.match(await send(/^400.* request /), /Line 1 is invalid/);
    const project = temporaryProject({ 'a.bin': Buffer.alloc(3_000_000) });
    await open('/size');
    await field('File').setInputFiles(project.path('a.bin'));
    assert.deepEqual(await sendBothWays(project.path('')), { bytes: 3_000_000 });
  });

  it('shows a stream that fails midway as failed, in either form', async () => {
    await open('/failing');
    await send(/^Failed midway.*broke off.* request /);
    await page.getByLabel('Receive as').selectOption('text/event-stream');
    assert.match(await send(/^Failed midway.*It went "wrong"\./), /So far/);
    assert.equal(await page.locator('output strong').getAttribute('class'), 'bad');
  });

  it('shows an image, with or without a type, and each part of a form', async () => {
    for (const name of ['/picture', '/pixels', '/report']) {
      await open(name);
      await send();
      await page.getByRole('img', { name: 'The result' }).waitFor();
    }
    await shows('.result pre', 'Green');
    assert.equal((await downloaded()).name, 'chart.gif');
  });

  it('offers a stream of bytes as a file', async () => {
    await open('/bytes');
    assert.equal(await send(), 'Download 3 bytes');
    assert.deepEqual([...(await downloaded()).bytes], [0, 255, 7]);
  });

  it('says that the application is starting, and then serves it with no reload', async () => {
    const gate = new Gate();
    const empty = await startCluster({ env: { SETUP_GATE: gate.path } });
    await page.goto(`${empty.url}/-/docs`);
    await shows('.notice', 'No application has started yet');
    await empty.command(['deploy', fixture('docs-page.mjs'), '--no-wait']);
    await shows('.notice', 'Still starting: default');
    await field('Body').fill('"early"');
    gate.open();
    await page.locator('.notice').waitFor({ state: 'hidden' });
    assert.equal(JSON.parse(await send()).input, 'early');
  });
});
