import assert from 'node:assert/strict';
import type { Job } from '@troupe/protocol/jobs/job';
import type { Browser, Page } from 'playwright-core';
import { launchBrowser } from '../support/browser.js';
import { defer, eventually, fixture, useCluster } from '../support/index.js';

const MARKUP = '<img src=x onerror=alert(1)><b id=injected>';

describe("the dashboard's jobs", () => {
  const cluster = useCluster({ app: fixture('watched-jobs.mjs') });
  let browser: Browser;

  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser?.close());

  async function open(url: string): Promise<Page> {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    defer(() => page.close());
    await page.goto(url);
    return page;
  }
  const panelOf = (page: Page) => page.getByRole('region', { name: 'Jobs', exact: true });
  const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
  const read = async (id: string) => (await (await cluster.admin(`/api/jobs/${id}`)).json()) as Job;
  const reaches = (id: string, status: string) =>
    eventually(async () => (await read(id)).status === status);

  it('shows the latest failures with their errors as text, and retries one', async () => {
    for (let count = 0; count < 26; count++) await cluster.call('/render', { error: 'earlier' });
    const { id } = await cluster.call('/render', { error: MARKUP + 'x'.repeat(3000) });
    await reaches(id, 'failed');
    const page = await open(cluster.adminUrl);
    await button(page, 'Films.render: 27 failed').waitFor();
    const rows = panelOf(page).getByRole('listitem');
    await rows.first().getByText(MARKUP).waitFor();
    assert.equal(await rows.count(), 25);
    await panelOf(page).getByText('and 2 more').waitFor();
    assert.equal(await page.locator('#injected, main img').count(), 0);
    await page.setViewportSize({ width: 360, height: 740 });
    await eventually(
      async () => (await page.evaluate('document.documentElement.scrollWidth')) === 360,
    );

    await button(page, `Retry ${id}`).dblclick({ delay: 100 });
    await button(page, 'Films.render: 1 succeeded').waitFor();
    await button(page, 'Films.render: 26 failed').waitFor();
  });

  it('shows progress, and cancels jobs that run, wait or are for later', async () => {
    const running = await cluster.call('/render', { progress: { percent: 40, step: MARKUP } });
    const queued = await cluster.call('/render', {});
    const later = await cluster.call('/remind', { key: MARKUP, order: {}, delayMs: 3_600_000 });
    const page = await open(cluster.adminUrl);
    for (const [count, { id }, text] of [
      ['Cart.remind: 1 scheduled', later, MARKUP],
      ['Films.render: 1 queued', queued, '0 attempts'],
      ['Films.render: 1 running', running, MARKUP],
    ]) {
      await button(page, count).click();
      await panelOf(page).getByRole('listitem').filter({ hasText: id }).getByText(text).waitFor();
      if (id === running.id) {
        assert.equal(await page.getByRole('progressbar').getAttribute('value'), '40');
      }
      assert.equal(await page.locator('#injected, main img').count(), 0);
      await button(page, `Cancel ${id}`).press('Enter');
      await panelOf(page).getByRole('status').getByText(`Cancelled the job ${id}`).waitFor();
      assert.equal((await read(id)).status, 'cancelled');
    }
  });

  it('lets no page from another origin retry or cancel', async () => {
    const failed = await cluster.call('/render', { error: 'once' });
    const later = await cluster.call('/remind', { key: 'ada', order: {}, delayMs: 3_600_000 });
    await reaches(failed.id, 'failed');
    // The application's own port is another origin, and this answer of it has no policy of its own.
    const page = await open(`${cluster.url}/-/healthz`);
    const [retry, cancel] = [`${failed.id}/retry`, later.id].map(
      (path) => `${cluster.adminUrl}/api/jobs/${path}`,
    ) as [string, string];

    const cancelling = page.evaluate((url) => fetch(url, { method: 'DELETE' }), cancel);
    await assert.rejects(cancelling, /Failed to fetch/);
    // A browser sends a form without asking first, so here the refusal is the controller's.
    await page.setContent(`<form method="post" action="${retry}"><button>Go</button></form>`);
    const [answer] = await Promise.all([page.waitForResponse(retry), button(page, 'Go').click()]);
    assert.equal(answer.status(), 403);
    const headers = { origin: cluster.url };
    assert.equal((await fetch(cancel, { method: 'DELETE', headers })).status, 403);

    assert.equal((await read(failed.id)).status, 'failed');
    assert.equal((await read(later.id)).status, 'queued');
  });

  it('shows and asks nothing about jobs for an application that has none', async () => {
    const status = JSON.stringify(await cluster.status(), (name, value) =>
      name === 'jobs' ? undefined : value,
    );
    const page = await open('about:blank');
    const asked: string[] = [];
    page.on('request', (request) => asked.push(new URL(request.url()).pathname));
    await page.route('**/api/status', (route) => route.fulfill({ body: status }));
    await page.goto(cluster.adminUrl);
    await eventually(() => asked.includes('/api/events'));
    assert.equal(await panelOf(page).count(), 0);
    assert.ok(!asked.includes('/api/jobs'));
  });
});
