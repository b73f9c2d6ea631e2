import type { StoreSettings } from '@troupe/protocol/agent/settings';
import type { Logger } from '@troupe/shared/log/logger';
import type { Transport } from '@troupe/transport/transport';
import { ServedStore } from './served-store.js';
import type { Store } from './store.js';

/** Each client library is imported on demand, so that a process pays only for the one it uses. */
export async function openStore(
  settings: StoreSettings,
  transport: Transport,
  log: Logger,
): Promise<Store> {
  switch (settings.kind) {
    case 'redis':
      return (await import('./redis/redis-store.js')).openRedisStore(settings, log);
    case 'lmdb':
      return (await import('./lmdb/lmdb-store.js')).openLmdbStore(settings, log);
    case 'served':
      return new ServedStore(transport);
  }
}
