import type { Logger } from '../log.js';
import type { Transport } from '../transport/transport.js';
import { ServedStore } from './served-store.js';
import type { Store } from './store.js';

export type StoreSettings =
  | { kind: 'redis'; url: string; cluster: string; caFile?: string | undefined }
  | { kind: 'lmdb'; stateDir: string; cluster: string }
  /** The store that another process offers with `serveStore`. */
  | { kind: 'served' };

/** Each client library is imported on demand, so that a process pays only for the one it uses. */
export async function openStore(
  settings: StoreSettings,
  transport: Transport,
  log: Logger,
): Promise<Store> {
  switch (settings.kind) {
    case 'redis':
      return (await import('./redis-store.js')).openRedisStore(settings, log);
    case 'lmdb':
      return (await import('./lmdb-store.js')).openLmdbStore(settings);
    case 'served':
      return new ServedStore(transport);
  }
}
