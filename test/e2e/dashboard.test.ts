import assert from 'node:assert/strict';
import {
  emptyCluster,
  eventually,
  fixture,
  onBothTransports,
  startCluster,
  useCluster,
} from '../support/index.js';
import {
  assertFitsPhone,
  assertNoMarkup,
  changesSentBy,
  MARKUP,
  PHONE,
  panel,
  tabTo,
  usePages,
} from './dashboard-pages.js';

describe('the dashboard', () => {
  const open = usePages();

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
        for (const chart of ['Requests', 'Duration', 'Calls', 'Latency', 'Batch size']) {
          const value = await panel(page, chart).locator('dd').first().innerText();
          assert.ok(Number.parseFloat(value) > 0, `${chart}: ${value}`);
        }
      });
    });

    it('scales by keyboard alone', async () => {
      const page = await open(cluster.adminUrl);
      await panel(page, 'Search').waitFor();
      await tabTo(page, page.locator('a[href$=Ranker]'));
      await page.keyboard.press('Enter');
      await panel(page, 'Ranker').waitFor();
      await tabTo(page, page.getByRole('spinbutton'));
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

    it('scales once on a double click, and asks before it scales to 0', async () => {
      const page = await open(`${cluster.adminUrl}/#application=default&deployment=Ranker`);
      const sent = changesSentBy(page);
      const scale = page.getByRole('button', { name: 'Scale', exact: true });
      await page.getByRole('spinbutton').fill('0');
      await scale.dblclick();
      await page.getByRole('dialog', { name: 'Scale Ranker to 0?' }).waitFor();
      await page.keyboard.press('Escape');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      await eventually(async () => (await page.locator('dialog').count()) === 0);
      assert.equal(sent.length, 0);
      await scale.click();
      await page.getByRole('button', { name: 'Scale to 0' }).click();
      await panel(page, 'Ranker').getByText('Fixed at 0').waitFor();

      await page.getByRole('spinbutton').fill('1');
      await scale.dblclick({ delay: 100 });
      await cluster.settled('Ranker', 1);
      await page.getByText('Set to 1.').waitFor();
      assert.equal(sent.length, 2);
      await page.locator('a[href$=Embedder]').click();
      await page.getByText('Set to 1.').waitFor({ state: 'detached' });
    });

    it('keeps a chart’s figures live after a tap', async () => {
      const page = await open(cluster.adminUrl, PHONE);
      let rate = 1;
      await page.route('**/api/activity?application=default', (route) => {
        const point = (at: number) => ({ time: at * 1000, requestsPerSecond: at < 99 ? 0 : rate });
        return route.fulfill({ json: { points: [...Array(100).keys()].map(point) } });
      });
      const chart = panel(page, 'Requests');
      await chart.getByRole('definition').getByText('1', { exact: true }).waitFor();
      await chart.locator('.u-over').tap();
      rate = 7;
      await chart.getByRole('definition').getByText('7', { exact: true }).waitFor();
    });

    it('finds an old request by its id or the start of it, and keeps the search', async () => {
      const id = 'abcd1234-and-the-rest';
      await cluster.call('/say', 'needle', { headers: { 'x-request-id': id } });
      for (let round = 0; round < 8; round++)
        await Promise.all(Array.from({ length: 40 }, () => cluster.call('/say', 'hay')));
      const page = await open(cluster.adminUrl);
      const logs = panel(page, 'Logs');
      const needle = logs.locator('.line', { hasText: 'needle' });
      await logs.locator('.line', { hasText: 'hay' }).nth(299).waitFor();
      assert.equal(await needle.count(), 0);
      await page.getByRole('searchbox').fill(id);
      const shown = await needle.getByRole('button').innerText();
      assert.equal(shown, 'abcd1234');
      await page.getByRole('searchbox').fill('abcd');
      await logs.getByText('first 8 characters').waitFor();
      await page.getByRole('searchbox').fill(shown);
      await needle.waitFor();

      await page.getByRole('link', { name: 'Nodes' }).click();
      await page
        .getByRole('link', { name: /Ranker/ })
        .first()
        .click();
      await panel(page, 'Ranker').waitFor();
      await needle.waitFor();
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
      await assertNoMarkup(page);

      // The controller refuses such names, so they are put into its answer here.
      const status = JSON.stringify(await cluster.status());
      const body = status.replace(/Ranker|default|(?<="node":")[^"]+/g, MARKUP);
      await page.route('**/api/status', (route) => route.fulfill({ body }));
      await page.getByRole('heading', { level: 1, name: MARKUP }).waitFor();
      await panel(page, 'Deployments').getByText(MARKUP, { exact: true }).waitFor();
      await assertNoMarkup(page);
    });

    it('fits a phone, and follows the system’s theme until one is chosen', async () => {
      const page = await open(cluster.adminUrl);
      await panel(page, 'Logs').waitFor();
      await assertFitsPhone(page);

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

  it('counts the proxy’s own errors, with 4xx apart, and then does not say Healthy', async () => {
    const cluster = await startCluster({ app: fixture('outcomes.mjs') });
    const page = await open(cluster.adminUrl);
    const figure = async (at: number) =>
      Number.parseFloat(await panel(page, 'Errors').getByRole('definition').nth(at).innerText());
    await eventually(async () => {
      assert.equal((await cluster.post('/infer', {})).status, 400);
      return (await figure(1)) > 0;
    });
    assert.equal(await figure(0), 0);
    await panel(page, 'Outcomes').getByText('Healthy').waitFor();

    const headers = { 'x-request-timeout-ms': '20' };
    await eventually(async () => {
      assert.equal((await cluster.post('/hang', undefined, { headers })).status, 504);
      return (await figure(0)) > 0;
    });
    await page.getByText(/^Clients got \d+ server error/).waitFor();
    await panel(page, 'Outcomes').getByText('Failing').waitFor();
    await page.getByRole('navigation').getByRole('img', { name: 'Failing' }).waitFor();
    assert.equal(await page.getByText('Healthy').or(page.getByLabel('Healthy')).count(), 0);
    await panel(page, 'Logs').getByText('POST /hang 504').first().waitFor();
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
