import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Claim, Store } from '@troupe/store/store';

/** Renewed every second. A standby takes over this long after the last renewal. */
const LEASE_MS = 5000;

/** The right to lead, held in the store. Its value is the last epoch that a leader took. */
export class Lease {
  readonly claim: Claim = {
    key: 'leader',
    token: `${hostname()}/${process.pid}/${randomBytes(4).toString('hex')}`,
  };
  /** Who held the lease at the last attempt to take it. */
  holder = '';
  #triedSuccession = false;

  constructor(readonly store: Store) {}

  /** Takes or renews the lease. Undefined if another holds it; the epoch is 0 in an empty store. */
  async hold(): Promise<{ epoch: number } | undefined> {
    let { holder, value } = await this.store.lock(this.claim, LEASE_MS);
    // A dead holder's lease is taken only once. Two containers may share a host name, each take the
    // other for dead, and would then steal the lease from each other for ever.
    if (!this.#triedSuccession && holder !== this.claim.token && hasDiedHere(holder)) {
      ({ holder, value } = await this.store.lock(this.claim, LEASE_MS, holder));
    }
    this.#triedSuccession = true;
    this.holder = holder;
    if (holder !== this.claim.token) return undefined;
    return { epoch: parseEpoch(value) };
  }

  /** Reads the epoch, and leaves the lease alone. */
  async lastEpoch(): Promise<number> {
    return parseEpoch(await this.store.get(this.claim.key));
  }

  /** Takes an epoch above `seen` and the stored one. Undefined if the lease has gone to another. */
  async takeEpochAbove(seen: number): Promise<number | undefined> {
    const held = await this.hold();
    if (!held) return undefined;
    const epoch = Math.max(held.epoch, seen) + 1;
    return (await this.recordEpoch(epoch)) ? epoch : undefined;
  }

  /** False if the lease has gone to another meanwhile. */
  recordEpoch(epoch: number): Promise<boolean> {
    return this.store.write(this.claim.key, Buffer.from(`${epoch}`), this.claim);
  }

  async release(): Promise<void> {
    await this.store.unlock(this.claim).catch(() => false);
  }
}

function parseEpoch(value: Uint8Array | undefined): number {
  return value ? Number(Buffer.from(value).toString()) : 0;
}

/** A controller that was killed on this machine need not be waited out. */
function hasDiedHere(token: string): boolean {
  const [host, pid] = token.split('/');
  if (host !== hostname()) return false;
  try {
    process.kill(Number(pid), 0);
    return Number(pid) === process.pid;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
