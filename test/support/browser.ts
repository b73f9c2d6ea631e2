import { type Browser, chromium } from 'playwright-core';
import { succeed } from './process.js';

/** No name resolves in it, so neither a page nor the browser itself can reach past loopback. */
export async function launchBrowser(args: readonly string[] = []): Promise<Browser> {
  return chromium.launch({
    executablePath: (await succeed('sh', ['-c', 'command -v chromium'])).trim(),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', ...args],
  });
}
