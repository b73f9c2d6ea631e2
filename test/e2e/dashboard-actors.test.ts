import assert from 'node:assert/strict';
import { encodeState } from '@troupe/protocol/codec/actor-state';
import { eventually, fixture, onBothTransports, useCluster } from '../support/index.js';
import {
  assertFitsPhone,
  assertNoMarkup,
  changesSentBy,
  MARKUP,
  panel,
  tabTo,
  usePages,
} from './dashboard-pages.js';

const ODD_KEY = ` ${MARKUP}  ../é?&#%2F${'k'.repeat(300)}`;
const KEYS = [...Array(1100).keys()].map((index) => `cart-${index}`);

onBothTransports("the dashboard's actors", (transport) => {
  const cluster = useCluster({ transport, app: fixture('stored-carts.mjs') });
  const open = usePages();

  async function store(keys: string[], record: Buffer): Promise<void> {
    const changes = keys.map((key) => ({ key, record: record.toString('base64') }));
    const body = JSON.stringify({ changes, overwrite: true });
    const response = await cluster.admin('/api/actors/default/Cart/write', {
      method: 'POST',
      body,
    });
    assert.equal(response.status, 200, await response.text());
  }

  it('lists every key, a page at a time', async () => {
    const record = await encodeState({ count: 1 });
    for (const keys of [KEYS.slice(0, 600), KEYS.slice(600)]) await store(keys, record);
    const page = await open(cluster.adminUrl);
    const actors = panel(page, 'Actors');
    const next = actors.getByRole('button', { name: 'Next keys' });
    const listed = new Set<string>();
    for (let number = 1; ; number++) {
      await actors.getByText(`on page ${number}`).waitFor();
      for (const key of await actors.locator('option').allTextContents()) listed.add(key);
      if (await next.isDisabled()) break;
      await next.click();
    }
    assert.deepEqual(listed, new Set(KEYS));
    await actors.getByRole('button', { name: 'Previous keys' }).click();
    await actors.getByText('on page 1').waitFor();
  });

  // The rest is the same whatever the store.
  if (transport === 'nats') return;

  it('shows a huge state in pages and as text, by keyboard and on a phone', async () => {
    const state = { [MARKUP]: MARKUP + 'x'.repeat(500_000), items: [...Array(50_000).keys()] };
    await store([ODD_KEY], await encodeState(state));
    const page = await open(cluster.adminUrl);
    const sent = changesSentBy(page);
    const actors = panel(page, 'Actors');
    const lines = actors.getByRole('listitem');
    await actors.getByText('on page 1').waitFor();
    await tabTo(page, actors.getByRole('listbox'));
    await page.keyboard.press('ArrowDown');
    await actors.getByText('Lines 1–200 of 50,005').waitFor();
    assert.equal(await actors.locator('h3').textContent(), ODD_KEY);
    assert.ok((await lines.nth(1).innerText()).startsWith(`  '${MARKUP}': '${MARKUP}x`));
    await assertNoMarkup(page);
    await assertFitsPhone(page);
    await tabTo(page, actors.getByRole('button', { name: 'Next lines' }));
    await page.keyboard.press('Enter');
    await actors.getByText('Lines 201–400').waitFor();
    assert.equal(await lines.first().innerText(), '    197');
    assert.deepEqual(sent, []);
  });

  it('looks a key up, reads it again, and says why there is nothing to show', async () => {
    await store(['damaged'], Buffer.of(1, 2, 3));
    const page = await open(cluster.adminUrl);
    const actors = panel(page, 'Actors');
    for (const [key, why] of [
      ['damaged', 'is damaged'],
      ['k'.repeat(600), 'A key must be'],
      ['new', 'No state is stored'],
    ] as const) {
      await actors.getByRole('textbox').fill(key);
      await page.keyboard.press('Enter');
      await actors.getByText(why).waitFor();
    }
    await cluster.call('/add', {}, { headers: { 'x-troupe-key': 'new' } });
    await actors.getByRole('button', { name: 'Refresh' }).click();
    await eventually(async () => {
      assert.deepEqual(await actors.getByRole('listitem').allInnerTexts(), [
        '{',
        '  count: 1',
        '}',
      ]);
    });
  });
});
