import { plainText } from '@troupe/shared/log/format';
import type { AdminClient } from '../client/admin-client.js';
import { follow, followRollout, requireOnCourse } from '../client/follow.js';

/** A message in which only a count or a countdown has changed is printed this often. */
const REPEAT_MS = 10_000;

/** Resolves when the canary has its share or, under `--auto`, when it has been promoted. */
export async function followCanary(
  client: AdminClient,
  name: string,
  release: string,
): Promise<void> {
  let last = { line: '', gist: '', at: 0 };
  let isPromoted = false;
  await follow(client, name, (found) => {
    const { canary, status, routePrefix, release: serving } = requireOnCourse(found, name, release);
    isPromoted = serving === release;
    if (!canary) return true;
    const { percent, targetPercent, steps, message } = canary;
    if (!steps && status !== 'DEPLOYING' && percent === targetPercent) {
      console.log(`${name}: the canary ${release} takes ${percent}% of requests at ${routePrefix}`);
      console.log(plainText(`  ${message}`));
      return true;
    }
    const line = `${name}: canary at ${percent}%. ${message}`;
    const gist = `${percent} ${message.replace(/\d+/g, '')}`;
    const now = performance.now();
    if (gist !== last.gist || (line !== last.line && now - last.at > REPEAT_MS)) {
      console.log(plainText(line));
      last = { line, gist, at: now };
    }
    return false;
  });
  if (isPromoted) await followRollout(client, name, release);
}
