import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import type { Browser, Page } from 'playwright-core';
import { ServeError } from 'troupe-serve';
import * as library from 'troupe-serve/client';
import { launchBrowser } from '../support/browser.js';
import {
  eventually,
  fixture,
  freePort,
  Gate,
  onBothTransports,
  ROOT,
  useCluster,
} from '../support/index.js';
import { runScenario, scenarios } from './scenarios.mjs';

const SCRIPTS = { '/client.js': 'dist/client.js', '/scenarios.js': 'test/client/scenarios.mjs' };
const PAGE = `<script type="module">
  import * as library from '/client.js';
  import { runScenario } from '/scenarios.js';
  Object.assign(window, { library, runScenario });
</script>`;

/** Serves the built client as it is, with no bundler to stand in for Node.js. */
async function servePage(port: number): Promise<Server> {
  const server = createServer(({ url = '' }, response) => {
    const script = SCRIPTS[url];
    response.setHeader('content-type', script ? 'text/javascript' : 'text/html');
    response.end(script ? readFileSync(join(ROOT, script)) : PAGE);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}

onBothTransports('the typed client', (transport) => {
  const args = ['--route-prefix', '/shop'];
  let pagePort: number;
  before(async () => {
    pagePort = await freePort();
    args.push('--cors-origin', `http://127.0.0.1:${pagePort}`);
  });
  const cluster = useCluster({ transport, app: fixture('typed-client.mjs'), args });
  const url = () => `${cluster.url}/shop`;

  function meetsScenarios(run: (name: string) => Promise<unknown>): void {
    for (const [name, { expected }] of Object.entries(scenarios)) {
      it(name, async () => assert.deepEqual(await run(name), expected));
    }
  }

  // A browser talks only to the proxy, so one transport shows all that is its own.
  if (transport === 'embedded') {
    describe('in Chromium', () => {
      let server: Server;
      let browser: Browser;
      let page: Page;
      const pageErrors: Error[] = [];
      before(async () => {
        [server, browser] = await Promise.all([servePage(pagePort), launchBrowser()]);
        page = await browser.newPage();
        page.on('pageerror', (error) => pageErrors.push(error));
        await page.goto(`http://127.0.0.1:${pagePort}`);
      });
      afterEach(() => assert.deepEqual(pageErrors, []));
      after(async () => {
        await browser?.close();
        server?.close();
      });

      describe('from another origin', () => {
        meetsScenarios((name) =>
          page.evaluate(`runScenario(${JSON.stringify(name)}, library, '${url()}')`),
        );
      });

      it("takes a path for a URL on the page's own origin", async () => {
        const ownPage = await browser.newPage();
        await ownPage.goto(`${cluster.url}/-/routes`);
        const source = readFileSync(join(ROOT, 'dist/client.js'), 'base64');
        const loaded = `import('data:text/javascript;base64,${source}')`;
        const call = `${loaded}.then(({ connect }) => connect('/shop').rate({ text: 'ok' }))`;
        assert.deepEqual(await ownPage.evaluate(call), { stars: 2 });
      });
    });
  }

  describe('in Node.js', () => {
    meetsScenarios((name) => runScenario(name, library, url()));

    it('sends a Buffer as bytes', async () => {
      const client = library.connect<any>(url());
      assert.deepEqual(await client.show({ a: Buffer.from([1]) }), { a: 'Uint8Array(1)' });
    });

    it('reads answers while its input is open, and closes the input at their end', async () => {
      const input = new PassThrough({ objectMode: true });
      input.write('one');
      const heard: unknown[] = [];
      for await (const answer of library.connect<any>(url()).shout(input)) {
        input.write(heard.push(answer) < 3 ? `${answer}more` : 'bye');
      }
      assert.deepEqual(heard, ['ONE', 'ONEMORE', 'ONEMOREMORE']);
      await eventually(() => input.destroyed);
    });

    it('closes an endless input when the handler has answered', async () => {
      let isClosed = false;
      function* endless() {
        try {
          for (;;) yield 7;
        } finally {
          isClosed = true;
        }
      }
      assert.equal(await library.connect<any>(url()).first(endless()), 7);
      await eventually(() => isClosed);
    });

    it("rejects with its input's error, and cancels the handler", async () => {
      const client = library.connect<any>(url());
      const becomes = (state: string) =>
        eventually(async () => assert.equal(await client.stateOf('broken'), state));
      async function* broken() {
        yield { n: 1 };
        await becomes('running');
        throw new RangeError('The disk failed.');
      }
      const watched = library.connect<any>(url(), { headers: { 'x-request-id': 'broken' } });
      await assert.rejects(watched.sum(broken()), new RangeError('The disk failed.'));
      await becomes('cancelled');
    });

    it('answers a damaged form with 400, and hands over each of its files once', async () => {
      const post = (json: string) => {
        const body = new FormData();
        body.append('troupe.json', json);
        body.append('a', new File(['x'], 'a.txt', { type: 'text/plain' }));
        return cluster.fetch('/shop/show', { method: 'POST', body });
      };
      assert.equal((await post('{')).status, 400);
      assert.equal((await post('['.repeat(999) + ']'.repeat(999))).status, 400);
      assert.deepEqual(await (await post('["a","a"]')).json(), ['a.txt|text/plain|x', "'a'"]);
    });

    it("waits for a job's result through a rollout", async () => {
      const gate = new Gate();
      const statuses: number[] = [];
      const client = library.connect<any>(url(), {
        async fetch(url, init) {
          const response = await fetch(url, init);
          if (url.endsWith('/result')) statuses.push(response.status);
          return response;
        },
      });
      const result = client.$job('gated', (await client.gated(gate.path)).id).result();
      await cluster.command(['restart', '--no-wait']);
      // The old replica ends the wait as it drains.
      await eventually(() => statuses.includes(202));
      gate.open();
      assert.equal(await result, 'passed');
      await cluster.settled('Served', 1);
    });

    it("throws when a stream's replica dies, with the ServeError of either entry", async () => {
      const gate = new Gate();
      const stream = await library.connect<any>(url()).dying(gate.path);
      assert.equal((await stream.next()).value, 'first');
      gate.open();
      const error = await stream.next().catch((thrown) => thrown);
      assert.deepEqual([error.status, error.code], [502, 'replica_lost']);
      assert.ok(error instanceof ServeError && error instanceof library.ServeError);
      assert.ok(new ServeError(400, 'No.') instanceof library.ServeError);
    });
  });
});
