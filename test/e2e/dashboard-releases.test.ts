import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import { CanaryProject, canaryAnswers, shopIn } from '../apps/canary/project.js';
import { eventually, startCluster } from '../support/index.js';
import {
  assertFitsPhone,
  assertNoMarkup,
  changesSentBy,
  MARKUP,
  panel,
  tabTo,
  usePages,
} from './dashboard-pages.js';

describe("the dashboard's releases", () => {
  const open = usePages();
  const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
  const confirm = (page: Page) => page.getByRole('dialog').getByRole('button').last();

  it('compares a canary with the serving release, and steers both, each change once', async function () {
    this.timeout(120_000);
    const [cluster, project] = [await startCluster(), new CanaryProject()];
    await cluster.command(project.deploy({ version: 1 }, '--message', MARKUP));
    const { release: first } = await shopIn(cluster);
    await cluster.command(project.deploy({ version: 2, failsOneIn: 1 }, '--canary', '50'));
    const bad = (await shopIn(cluster)).canary!.release;
    const page = await open(cluster.adminUrl);
    const sent = changesSentBy(page);
    const figures = (side: string) => panel(page, `${side} release`).locator('dd').allInnerTexts();
    await eventually(async () => {
      await (await cluster.post('/who')).text();
      const [serving, canary] = [await figures('Serving'), await figures('Canary')];
      assert.match(serving.join('|'), /^50%\|[1-9]\d*\|0\|[\d.]+ m?s$/);
      assert.match(canary.join('|'), /^50%\|([1-9]\d*)\|\1 \(100%\)\|/);
    });
    await panel(page, 'Replicas').getByText('canary', { exact: true }).waitFor();
    await panel(page, 'Front').getByText('Fixed at 1 replica, and the canary has 1.').waitFor();
    await panel(page, 'Releases').getByText(MARKUP).waitFor();
    await assertNoMarkup(page);
    await assertFitsPhone(page);

    await page.getByLabel('share, in percent').fill('20');
    await page.keyboard.press('Enter');
    await confirm(page).click();
    await panel(page, 'Serving release').getByText('80%').waitFor();
    await button(page, 'Roll back').dblclick();
    await confirm(page).dblclick();
    await panel(page, 'Canary').waitFor({ state: 'detached' });
    assert.equal((await shopIn(cluster)).release, first);

    await cluster.command(project.deploy({ version: 3 }, '--canary', '10'));
    const good = await canaryAnswers(cluster);
    await tabTo(page, button(page, 'Promote'));
    await page.keyboard.press('Enter');
    // The focus is on Cancel, and returns to the button that asked.
    await page.getByRole('dialog', { name: `Promote ${good}?` }).waitFor();
    await page.keyboard.press('Enter');
    await page.locator('dialog').waitFor({ state: 'detached' });
    await page.keyboard.press('Enter');
    await tabTo(page, confirm(page));
    await page.keyboard.press('Enter');
    await eventually(async () => (await shopIn(cluster)).release === good);
    await panel(page, 'Canary').waitFor({ state: 'detached' });

    await button(page, `Roll back to ${first}`).click();
    await confirm(page).click();
    await button(page, `Roll back to ${good}`).waitFor();
    await eventually(async () => (await cluster.call('/version')) === 1);
    assert.deepEqual(
      sent.map((url) => url.replace('/api/applications/shop/', '')),
      [
        `promote?release=${bad}&to=20`,
        `rollback?to=${first}`,
        `promote?release=${good}`,
        `rollback?to=${first}`,
      ],
    );

    const { nodes, proxies } = await cluster.status();
    await page.getByRole('link', { name: 'Nodes' }).click();
    await panel(page, nodes[0]!.name).getByText(`Troupe ${nodes[0]!.version}`).waitFor();
    await panel(page, 'Proxies').getByText(`${proxies[0]!.version}`).waitFor();
    await assertFitsPhone(page);
  });
});
