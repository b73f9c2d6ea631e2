import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { eventually } from '../test/support/eventually.js';
import { freePort } from '../test/support/ports.js';
import { TestProcess } from '../test/support/process.js';
import { TemporaryFolder } from '../test/support/project.js';

const PEER = fileURLToPath(new URL('./peers/workerd/', import.meta.url));

export function whyNoWorkerd(): string | undefined {
  if (existsSync(`${PEER}node_modules`)) return undefined;
  return 'workerd is absent. Run: npm ci --prefix bench/peers/workerd';
}

/** Serves the counter as a Durable Object, and gives its URL. It ends as the other contenders do. */
export async function startWorkerd(): Promise<string> {
  const { default: program } = createRequire(PEER)('workerd') as { default: string };
  const address = `127.0.0.1:${await freePort()}`;
  const { root } = new TemporaryFolder({});
  const places = [`--socket-addr=http=${address}`, `--directory-path=state=${root}`];
  const server = new TestProcess(program, ['serve', `${PEER}config.capnp`, ...places]);
  const url = `http://${address}`;
  const probe = { method: 'POST', headers: { 'x-troupe-key': 'probe' }, body: '{}' };
  await eventually(async () => (await fetch(url, probe)).ok).catch(() => {
    throw new Error(`workerd never answered.\n${server.report()}`);
  });
  return url;
}
