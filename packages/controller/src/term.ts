import type { Logger } from '@troupe/shared/log/logger';
import { serveStore } from '@troupe/store/served-store';
import type { Store } from '@troupe/store/store';
import type { Listener, Transport } from '@troupe/transport/transport';
import { AdminApi } from './admin/admin-api.js';
import { serveStandbys } from './admin/forwarding.js';
import type { Vault } from './desired/records.js';
import { Leader, type LeaderSettings } from './leader.js';

/** A leader, with the services that only the leading controller offers on the transport. */
export class Term {
  readonly leader: Leader;
  readonly api: AdminApi;
  #listeners: Listener[] = [];

  constructor(
    settings: LeaderSettings,
    private readonly transport: Transport,
    vault: Vault | undefined,
    log: Logger,
  ) {
    this.leader = new Leader(settings, transport, vault, log);
    this.api = new AdminApi(this.leader, log);
  }

  /** `onChallenged`: another controller says that the lease is now its own. */
  async begin(store: () => Promise<Store>, onChallenged: () => void): Promise<void> {
    this.#listeners.push(await serveStore(this.transport, lazily(store)));
    await this.leader.adopt();
    this.#listeners.push(await serveStandbys(this.transport, this.api, onChallenged));
  }

  async end(): Promise<void> {
    this.api.close();
    await this.leader.stop();
    for (const listener of this.#listeners.splice(0)) await listener.close();
  }
}

/** Under `troupe run`, the store is not opened until an actor needs it. */
function lazily(open: () => Promise<Store>): Store {
  return {
    get: async (...args) => (await open()).get(...args),
    keys: async (...args) => (await open()).keys(...args),
    write: async (...args) => (await open()).write(...args),
    lock: async (...args) => (await open()).lock(...args),
    unlock: async (...args) => (await open()).unlock(...args),
    close: async () => {},
  };
}
