import assert from 'node:assert/strict';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../support/browser.js';
import {
  defer,
  emptyCluster,
  eventually,
  fixture,
  onBothTransports,
  startCluster,
  useCluster,
} from '../support/index.js';

const MARKUP = '<img src=//example.invalid/x onerror=alert(1)><b id=injected>';

describe('the dashboard', () => {
  let browser: Browser;
  let troubles: string[];

  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser?.close());
  beforeEach(() => {
    troubles = [];
  });
  afterEach(() => assert.deepEqual(troubles, []));

  /** Notes every request to another origin, script error and breach of the page's policy. */
  async function open(url: string): Promise<Page> {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    defer(() => page.close());
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) troubles.push(request.url());
    });
    page.on('pageerror', (error) => troubles.push(`${error.stack}`));
    page.on('console', (message) => {
      if (/Content.Security.Policy|Trusted/i.test(message.text())) troubles.push(message.text());
    });
    await page.goto(url);
    return page;
  }

  const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

  async function tabTo(page: Page, selector: string) {
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press('Tab');
      if (await page.locator(`${selector}:focus`).count()) return;
    }
    assert.fail(`Tab never reached ${selector}`);
  }

  it('shows what keeps the cluster from working, for as long as it lasts', async () => {
    const cluster = await emptyCluster({ transport: 'nats' });
    await cluster.controller();
    const page = await open(cluster.adminUrl);
    await page.getByText('Nothing is deployed yet').waitFor();
    await cluster.redis.stop();
    const problems = page.getByRole('list', { name: 'Problems' });
    await problems.getByText(/Redis/).first().waitFor();
    await cluster.redis.start();
    await problems.waitFor({ state: 'detached' });
  });

  onBothTransports('with an application', (transport) => {
    const cluster = useCluster({ transport, app: fixture('shop.ts') });

    it('draws the graph, and charts the traffic of the deployment that is picked', async () => {
      const page = await open(cluster.adminUrl);
      await panel(page, 'Deployments')
        .getByRole('link', { name: /^Healthy Embedder/ })
        .click();
      assert.equal(await page.locator('.edge').count(), 3);
      const [replica] = await cluster.replicas('Embedder');
      await panel(page, 'Replicas').getByText(replica!.id).waitFor();
      await eventually(async () => {
        await cluster.call('/search', 'shoes');
        for (const chart of ['Requests', 'Latency', 'Batch size']) {
          const value = await panel(page, chart).locator('dd').first().innerText();
          assert.ok(Number.parseFloat(value) > 0, `${chart}: ${value}`);
        }
      });
    });

    it('scales by keyboard alone', async () => {
      const page = await open(cluster.adminUrl);
      await panel(page, 'Search').waitFor();
      await tabTo(page, 'a[href$=Ranker]');
      await page.keyboard.press('Enter');
      await panel(page, 'Ranker').waitFor();
      await tabTo(page, 'input[type=number]');
      await page.keyboard.press('ArrowUp');
      await page.keyboard.press('Enter');
      await cluster.settled('Ranker', 2);
      await panel(page, 'Replicas').getByText('2/2 running').waitFor();
    });

    // The rest is the page's own doing, whatever the transport.
    if (transport === 'nats') return;

    it('says why a change is refused', async () => {
      const page = await open(`${cluster.adminUrl}/#application=default&deployment=Embedder`);
      await page.getByLabel('Minimum').fill('5');
      await page.getByRole('button', { name: 'Scale' }).click();
      await panel(page, 'Embedder')
        .getByRole('status')
        .getByText(/minimum \(5\)/)
        .waitFor();
    });

    it('holds the log still while it is scrolled back, and then catches up', async () => {
      const page = await open(cluster.adminUrl);
      const logs = panel(page, 'Logs');
      await Promise.all(Array.from({ length: 30 }, () => cluster.call('/say', 'filler')));
      await logs.locator('.line', { hasText: 'filler' }).nth(29).waitFor();
      await logs.getByRole('log').press('Home');
      const resume = logs.getByRole('button', { name: 'Jump to the end' });
      await resume.waitFor();
      const fetched = page.waitForResponse(async (each) => (await each.text()).includes('newest'));
      await cluster.call('/say', 'newest');
      await fetched;
      assert.equal(await logs.getByText('newest').count(), 0);
      await resume.click();
      await logs.getByText('newest').first().waitFor();
    });

    it('shows markup in log lines, request ids, crashes and names as text', async () => {
      const page = await open(cluster.adminUrl);
      await cluster.call('/say', 'unrelated');
      await cluster.call('/say', MARKUP, { headers: { 'x-request-id': MARKUP } });
      const logs = panel(page, 'Logs');
      await logs.getByRole('button', { name: MARKUP }).click();
      await eventually(async () => (await logs.locator('.line').count()) === 1);
      assert.ok((await logs.locator('.text').innerText()).startsWith(MARKUP));

      await cluster.post('/crash', MARKUP);
      await panel(page, 'Events').getByText(MARKUP).waitFor();
      assert.equal(await page.locator('#injected, main img').count(), 0);

      // The controller refuses such names, so they are put into its answer here.
      const status = JSON.stringify(await cluster.status());
      const body = status.replace(/Ranker|default|(?<="node":")[^"]+/g, MARKUP);
      await page.route('**/api/status', (route) => route.fulfill({ body }));
      await page.getByRole('heading', { level: 1, name: MARKUP }).waitFor();
      await panel(page, 'Deployments').getByText(MARKUP, { exact: true }).waitFor();
      assert.equal(await page.locator('#injected, main img').count(), 0);
    });

    it('fits a phone, and follows the system’s theme until one is chosen', async () => {
      const page = await open(cluster.adminUrl);
      await page.setViewportSize({ width: 360, height: 740 });
      await panel(page, 'Logs').waitFor();
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);

      const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
      const light = await background();
      await page.emulateMedia({ colorScheme: 'dark' });
      assert.notEqual(await background(), light);
      await page.getByLabel('Light').check();
      await page.reload();
      await panel(page, 'Logs').waitFor();
      assert.equal(await background(), light);
    });
  });

  it('asks for the token, explains an empty cluster, and outlasts the controller', async () => {
    const cluster = await startCluster({ token: 'a-token-for-this-test' });
    const page = await open(cluster.adminUrl);
    const enter = async (token: string) => {
      await page.getByLabel('Admin token').fill(token);
      await page.keyboard.press('Enter');
    };
    await enter('wrong');
    await page.getByRole('alert').getByText('refused').waitFor();
    await enter(cluster.token!);
    await page.getByText('Nothing is deployed yet').waitFor();

    await page.reload();
    await page.getByRole('link', { name: 'Nodes' }).click();
    await page.getByText('No replicas run here').waitFor();
    await cluster.main.stop('SIGKILL');
    await page.getByRole('alert').getByText('does not answer').waitFor();
    await cluster.main.restart();
    await page.getByRole('alert').waitFor({ state: 'detached' });

    await page.getByRole('button', { name: 'Forget token' }).click();
    await page.getByLabel('Admin token').waitFor();
  });
});
