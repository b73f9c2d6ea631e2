import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, type Handle, ServeError } from 'troupe-serve';

const VERSION = 'first';

class Account {
  state: unknown[] | undefined = [];

  constructor(private readonly peers: { account?: Handle<Account> }) {}

  /** With a gate, it logs `Holding` and waits there, after it has made its change. */
  add = api(async ({ entry = 0, gate = '', fails = false, ms = 0 }) => {
    const count = this.state.push(entry);
    const { replicaId: replica, log } = context();
    if (gate) log.info('Holding', { gate, holder: process.pid });
    while (gate && !existsSync(gate)) await sleep(10);
    if (ms > 0) await sleep(ms);
    if (fails) throw new ServeError(409, 'Declined.');
    return { count, replica, version: VERSION };
  });

  read = api(() => this.state);

  /** Calls the first key, which calls the second, and so on. The last tells its key. */
  relay = api(async ([next, ...rest]: string[]): Promise<unknown> => {
    if (next !== undefined) return this.peers.account.$with({ key: next }).relay(rest);
    const { key, log } = context();
    log.info('Relayed', { key });
    return { key, count: this.state.push(0) };
  });

  /** Sends them all before it awaits any. A `Blob` takes longer to encode than what follows it. */
  burst = api(async ({ key, count }): Promise<void> => {
    const account = this.peers.account.$with({ key });
    const entries = Array.from({ length: count }, (_, at) => (at % 9 ? at : new Blob([`${at}`])));
    await Promise.all(entries.map((entry) => account.append(entry)));
  });

  async append(entry: number | Blob) {
    this.state.push(entry instanceof Blob ? Number(await entry.text()) : entry);
  }
}

const peers: Record<string, unknown> = {};
const options = {
  actor: {},
  replicas: 2,
  maxOngoingRequests: 8,
  gracefulShutdownTimeoutMs: 60_000,
};
peers.account = deployment(Account, options).bind(peers);
export default peers.account;
