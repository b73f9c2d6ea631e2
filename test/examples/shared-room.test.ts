import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { SocketClient } from '../e2e/socket-client.js';
import { launchBrowser } from '../support/browser.js';
import { defer, eventually, onBothTransports, ROOT, useCluster } from '../support/index.js';

const MARKUP = '<img src=x onerror=alert(1)><b>';

onBothTransports('the shared-room example', (transport) => {
  const cluster = useCluster({ transport, app: join(ROOT, 'examples/shared-room/app.ts') });
  let browser: Browser;

  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser?.close());

  const says = (page: Page, text: string | RegExp) =>
    page.getByRole('status').getByText(text).waitFor();

  async function visit(room: string): Promise<Page> {
    const page = await browser.newPage({ viewport: { width: 360, height: 640 } });
    defer(() => page.close());
    await page.goto(`${cluster.url}/?${new URLSearchParams({ room })}`);
    return page;
  }

  async function enter(room: string, name: string) {
    const page = await visit(room);
    await says(page, /^Connected$/);
    await page.getByLabel('Your name').fill(name);
    const say = async (text: string): Promise<void> => {
      await page.getByRole('textbox', { name: 'Message' }).fill(text);
      await page.keyboard.press('Enter');
    };
    const shows = (...rows: [name: string, text: string][]) =>
      eventually(async () =>
        assert.deepEqual(await page.locator('li:not(.unsaved) bdi').allTextContents(), rows.flat()),
      );
    return { page, say, shows };
  }

  async function connect(room: string) {
    const client = await SocketClient.open(`${cluster.url}/join?room=${room}`);
    await client.received(1);
    const texts = () => JSON.parse(`${client.messages.at(-1)}`).messages.map(({ text }) => text);
    const say = (id: string, text: string) =>
      client.ws.send(JSON.stringify({ id, name: 'n', text }));
    return { client, texts, say };
  }

  it('shows two tabs the same room, as text, and keeps other rooms apart', async () => {
    const [ada, bo] = await Promise.all([enter(MARKUP, 'Ada'), enter(MARKUP, MARKUP)]);
    const long = MARKUP + 'x'.repeat(400);
    await ada.say('Tea?');
    await bo.shows(['Ada', 'Tea?']);
    await bo.say(long);
    for (const { page, shows } of [ada, bo]) {
      await shows(['Ada', 'Tea?'], [MARKUP, long]);
      assert.equal(await page.getByRole('heading').textContent(), MARKUP);
      assert.equal(await page.locator('img, b, .unsaved').count(), 0);
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
    }
    assert.deepEqual((await connect('elsewhere')).texts(), []);
  });

  it('loses and repeats nothing when every replica is killed, and then replaced', async () => {
    const [ada, bo] = await Promise.all([enter('crash', 'Ada'), enter('crash', 'Bo')]);
    await ada.say('before');
    await bo.shows(['Ada', 'before']);
    const replicas = [...(await cluster.replicas('Door')), ...(await cluster.replicas('Room'))];
    // Frozen first, so that the message is sent and certainly not saved.
    for (const { pid } of replicas) process.kill(pid, 'SIGSTOP');
    await bo.say('during');
    await bo.page.locator('.unsaved').waitFor();
    for (const { pid } of replicas) process.kill(pid, 'SIGKILL');
    for (const { shows } of [ada, bo]) await shows(['Ada', 'before'], ['Bo', 'during']);

    const { client } = await connect('crash');
    await cluster.command(['restart']);
    assert.equal((await client.closed).code, 1012);
    await ada.say('after');
    await bo.shows(['Ada', 'before'], ['Bo', 'during'], ['Ada', 'after']);
  });

  it('keeps a message that is sent twice once, and the last hundred', async () => {
    const { texts, say } = await connect('busy');
    const all = Array.from({ length: 105 }, (_, count) => `${count}`);
    for (const text of all) for (const _time of [1, 2]) say(text, text);
    await eventually(() => assert.deepEqual(texts(), all.slice(5)));
  });

  it('saves what is said just before a close, and frees the slot', async () => {
    const { client, say } = await connect('brief');
    for (const text of ['a', 'b', 'c']) say(text, text);
    client.ws.close();
    await eventually(async () => {
      assert.equal((await cluster.metrics()).value('troupe_deployment_ongoing_requests'), 0);
    });
    assert.deepEqual((await connect('brief')).texts(), ['a', 'b', 'c']);
  });

  it('refuses a bad message, and a bad name for a room', async () => {
    const { client, say } = await connect('strict');
    say('id', ' ');
    assert.equal((await client.closed).code, 1007);
    await says(await visit('r'.repeat(513)), /512 bytes/);
  });
});
