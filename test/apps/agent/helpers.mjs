// Starts processes that leave the replica's process group, each in another way.
import { execFileSync, spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { api, deployment } from 'troupe-serve';

const LIFE = ['120'];

const detach = (options) =>
  spawn('/bin/sleep', LIFE, { detached: true, stdio: 'ignore', ...options });

/** Its parent exits at once, and the replica never knew of it. */
function daemon() {
  const script = `const child = child_process.spawn('/bin/sleep', ['${LIFE}'], { detached: true, stdio: 'ignore' });
    child.unref();
    String(child.pid)`;
  return Number(execFileSync(process.execPath, ['-p', script]));
}

appendFileSync(process.env.TOP_LEVEL_HELPERS, `${detach().pid}\n`);

class Helpers {
  start = api(() => [detach().pid, detach({ env: {} }).pid, daemon()]);
}

export default deployment(Helpers).bind();
