import assert from 'node:assert/strict';
import type { StoreSettings } from '@troupe/protocol/agent/settings';
import { createLogger } from '@troupe/shared/log/logger';
import type { Transport } from '@troupe/transport/transport';
import { defer } from '../../../test/support/cleanup.js';
import { openLmdbStore } from '../src/lmdb/lmdb-store.js';
import { openRedisStore } from '../src/redis/redis-store.js';
import { ServedStore } from '../src/served-store.js';
import { StoreUnavailable } from '../src/store.js';

export const LONG_MS = 60_000;
export const quietLog = createLogger('error', () => {});

export const bytes = (text: string) => Buffer.from(text);
export const textOf = (value: Uint8Array | undefined) => value && Buffer.from(value).toString();

/** A store that is closed when the test ends, and the messages that it logs. */
export async function storeForTest(settings: StoreSettings, transport?: Transport) {
  const logged: string[] = [];
  const log = createLogger('info', (line) => logged.push(JSON.parse(line).message));
  // Not through `openStore`: under mocha, its dynamic imports load a second copy of the errors.
  const store =
    settings.kind === 'served'
      ? new ServedStore(transport!)
      : await (settings.kind === 'redis' ? openRedisStore(settings, log) : openLmdbStore(settings));
  defer(() => store.close());
  return { store, logged };
}

export function rejectsAsUnavailable(
  operation: Promise<unknown>,
  maybeApplied: boolean,
  why = /./,
) {
  return assert.rejects(operation, (error) => {
    assert.ok(error instanceof StoreUnavailable, String(error));
    assert.match(error.message, why);
    assert.equal(error.maybeApplied, maybeApplied, error.message);
    return true;
  });
}
