import assert from 'node:assert/strict';
import { closeSync, constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import {
  CLI,
  defer,
  eventually,
  fixture,
  freePort,
  succeed,
  TemporaryFolder,
  TestProcess,
} from '../support/index.js';

const FAULT = /Log lines are being dropped/;

describe('a server whose standard output is not read', () => {
  it('serves on, says so in status, counts what it dropped, and exits on SIGTERM', async () => {
    const folder = new TemporaryFolder();
    const fifo = folder.path('output');
    await succeed('mkfifo', [fifo]);
    const openFifo = () => openSync(fifo, constants.O_RDWR | constants.O_NONBLOCK);
    const neverRead = openFifo();
    defer(() => closeSync(neverRead));

    const [port, adminPort] = [await freePort(), await freePort()];
    const command = [process.execPath, CLI, 'run', fixture('agent/unruly.cjs')];
    const flags = ['--port', port, '--admin-port', adminPort, '--state-dir', folder.path('state')];
    const args = ['-c', 'exec "$@" >"$0" 2>&1', fifo, ...command, ...flags.map(String)];
    const server = new TestProcess('sh', args);
    const status = async () => (await fetch(`http://127.0.0.1:${adminPort}/api/status`)).text();
    const floodUntilLinesDrop = () =>
      server.until(async () => {
        const { ok } = await fetch(`http://127.0.0.1:${port}/say`, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ text: 'x'.repeat(4000), times: 200 }),
        });
        return ok && FAULT.test(await status());
      });

    await floodUntilLinesDrop();
    let output = '';
    const reader = new Socket({ fd: openFifo(), writable: false });
    defer(() => reader.destroy());
    reader.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
    await eventually(() => /Dropped \d+ log lines: standard output/.test(output));
    await eventually(async () => !FAULT.test(await status()));

    reader.destroy();
    await floodUntilLinesDrop();
    assert.equal((await server.stop()).code, 0);
  });
});
