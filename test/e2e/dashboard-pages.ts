import assert from 'node:assert/strict';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchBrowser } from '../support/browser.js';
import { defer, eventually } from '../support/index.js';

export const MARKUP = '<img src=//example.invalid/x onerror=alert(1)><b id=injected>';
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

type Open = (url: string, device?: BrowserContextOptions) => Promise<Page>;

/** A request to another origin, a script error or a breach of the page's policy fails the test. */
export function usePages(): Open {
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

  return async (url, device = { viewport: { width: 1400, height: 1000 } }) => {
    const page = await browser.newPage(device);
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
  };
}

export function panel(page: Page, name: string): Locator {
  return page.getByRole('region', { name, exact: true });
}

export async function tabTo(page: Page, target: Locator): Promise<void> {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press('Tab');
    if (await target.and(page.locator(':focus')).count()) return;
  }
  assert.fail(`Tab never reached ${target}`);
}

/** Fills with the path and query of each change that the page sends from now on. */
export function changesSentBy(page: Page): string[] {
  const sent: string[] = [];
  page.on('request', (request) => {
    const { pathname, search } = new URL(request.url());
    if (request.method() !== 'GET') sent.push(pathname + search);
  });
  return sent;
}

export async function assertFitsPhone(page: Page): Promise<void> {
  await page.setViewportSize(PHONE.viewport);
  await eventually(async () => {
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), PHONE.viewport.width);
  });
}

export async function assertNoMarkup(page: Page): Promise<void> {
  assert.equal(await page.locator('#injected, main img').count(), 0);
}
