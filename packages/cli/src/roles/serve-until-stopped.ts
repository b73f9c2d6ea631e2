import { deferred } from '@troupe/shared/async/deferred';
import type { ServerFlags } from '../flags.js';
import { Roles } from './roles.js';

/** A terminal and `npm run` each pass on the same Ctrl-C. That is not a second one. */
const SAME_SIGNAL_MS = 500;
/** A command exits once its output has been read. A server waits only this long for its reader. */
const LAST_LINES_MS = 2000;

/**
 * Runs the roles that `start` starts, until a signal comes or something fails, and then drains them.
 * `watch` is for work that goes on in the background, and whose failure must end the process.
 */
export async function serveUntilStopped(
  flags: ServerFlags,
  start: (roles: Roles, watch: (work: Promise<unknown>) => void) => Promise<void>,
): Promise<void> {
  const roles = await Roles.open(flags);
  const ended = deferred();
  let signalledAt: number | undefined;
  const onSignal = (signal: NodeJS.Signals): void => {
    const now = performance.now();
    if (signal === 'SIGINT' && now - (signalledAt ?? now) > SAME_SIGNAL_MS) process.exit(1);
    if (signalledAt === undefined) roles.log.info(`Draining on ${signal}. Ctrl-C stops at once.`);
    signalledAt ??= now;
    ended.resolve();
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, onSignal);
  try {
    // A failure that comes while the roles are starting is picked up just below.
    ended.promise.catch(() => {});
    await start(roles, (work) => void work.catch(ended.reject));
    await ended.promise;
  } finally {
    await roles.stop().finally(() => setTimeout(() => process.exit(), LAST_LINES_MS));
  }
}
