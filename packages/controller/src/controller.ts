import { type Deferred, deferred, finishesWithin } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { type Store, StoreUnavailable } from '@troupe/store/store';
import type { Transport } from '@troupe/transport/transport';
import { type AdminRequest, type AdminResponse, errorResponse } from './admin/admin-request.js';
import { challengeLeader, forwardToLeader, leaderAnswers } from './admin/forwarding.js';
import type { Leader, LeaderSettings } from './leader.js';
import { Lease } from './lease.js';
import { Term } from './term.js';

const RENEW_MS = 1000;
const STANDBY_POLL_MS = 500;
/** Enough polls to outlast the lease of a holder that has died. */
const MAX_REFUSALS = 12;
const ADOPTION_PATIENCE_MS = 5000;
/** Longer than a move to another NATS server takes. */
const CUT_OFF_MS = 2000;
/** For the leader to reconnect to the store, and renew. */
const LEADER_HEAD_START_MS = 3000;

export interface ControllerSettings extends LeaderSettings {
  /** False under `troupe run`: nothing is resumed or stored, and there is no lease. */
  durable: boolean;
  /** Whether another controller could share both the store and the transport. */
  mayStandBy: boolean;
}

/** Leads while it holds the lease. Otherwise it stands by, and passes requests to the leader. */
export class Controller {
  #term: Term | undefined;
  /** Pending while a term is beginning. */
  #beginning: Promise<void> = Promise.resolve();
  #standingBy = false;
  #stopped = false;
  #refusals = 0;
  #wake: Deferred<void> = deferred();
  #campaign: Promise<void> = Promise.resolve();

  constructor(
    private readonly settings: ControllerSettings,
    private readonly transport: Transport,
    private readonly store: () => Promise<Store>,
    private readonly log: Logger,
  ) {}

  get leader(): Leader | undefined {
    return this.#term?.leader.epoch === undefined ? undefined : this.#term.leader;
  }

  get healthy(): boolean {
    return this.leader !== undefined || this.#standingBy;
  }

  /** Rejects if the controller cannot go on. */
  get running(): Promise<void> {
    return this.#campaign;
  }

  /** Resolves once it leads or stands by. */
  async start(): Promise<void> {
    if (!this.settings.durable) return this.#leadAlone();
    const lease = new Lease(await this.store());
    const settled = deferred();
    this.#campaign = this.#keepCampaigning(lease, settled.resolve);
    await Promise.race([settled.promise, this.#campaign]);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#wake.resolve();
    await this.#campaign.catch(() => {});
    await this.#stepDown();
  }

  async handle(request: AdminRequest): Promise<AdminResponse> {
    if (!this.leader) await finishesWithin(this.#beginning, ADOPTION_PATIENCE_MS).catch(() => {});
    if (this.leader) return (this.#term as Term).api.handle(request);
    const forwarded = this.#standingBy ? await forwardToLeader(this.transport, request) : undefined;
    const message = 'No controller is leading just now. Try again in a few seconds.';
    return (
      forwarded ?? errorResponse(new ServeError(503, message, { code: 'no_leader' }), this.log)
    );
  }

  async #leadAlone(): Promise<void> {
    if (await leaderAnswers(this.transport)) {
      throw new OperatorError(
        'A controller is already running in this cluster. Use `troupe deploy`, or pass --cluster.',
      );
    }
    this.#term = new Term(this.settings, this.transport, undefined, this.log);
    await this.#term.begin(this.store, () => {});
    // The lowest epoch, so that members who have known a real controller do not obey this one.
    this.#term.leader.lead(0);
  }

  async #keepCampaigning(lease: Lease, onSettled: () => void): Promise<void> {
    let storeWasDown = false;
    try {
      while (!this.#stopped) {
        this.#wake = deferred();
        try {
          await this.#campaignOnce(lease, storeWasDown);
          storeWasDown = false;
          if (this.healthy) onSettled();
        } catch (error) {
          // Without the store a leader carries on with what it knows: the epoch fences it if need be.
          if (!(error instanceof StoreUnavailable || error instanceof ServeError)) throw error;
          this.log.debug(`Cannot renew the lease: ${messageOf(error)}`);
          storeWasDown = true;
        }
        await finishesWithin(this.#wake.promise, this.#term ? RENEW_MS : STANDBY_POLL_MS);
      }
    } finally {
      await this.#stepDown();
      await lease.release();
    }
  }

  async #campaignOnce(lease: Lease, storeWasDown: boolean): Promise<void> {
    if (this.settings.mayStandBy && this.transport.downMs > CUT_OFF_MS) return this.#makeWay(lease);
    if (storeWasDown && this.#standingBy) await this.#giveHeadStart(lease);
    const held = await lease.hold();
    if (!held) return this.#standBy(lease.holder);
    if (!this.leader) {
      this.#beginning = this.#takeOver(lease);
      return this.#beginning;
    }
    const { leader } = this;
    const epoch = leader.epoch as number;
    // Another has led while we were away, and what it decided is not in our memory.
    if (Math.max(held.epoch, leader.highestEpochSeen) > epoch) {
      await this.#stepDown();
      this.#wake.resolve();
    } else if (storeWasDown || held.epoch !== epoch || leader.unsynchronized) {
      leader.unsynchronized = false;
      await lease.recordEpoch(epoch);
      await leader.records.synchronize();
    }
  }

  /**
   * Without NATS a controller can steer nothing, so it lets its lease lapse for one that can. It
   * goes on answering until one has taken over, since the outage may be everyone's.
   */
  async #makeWay(lease: Lease): Promise<void> {
    const epoch = this.leader?.epoch;
    if (epoch !== undefined && (await lease.lastEpoch()) > epoch) await this.#stepDown();
  }

  /** The lease may have lapsed only because the store was down. Rejects if it still is. */
  async #giveHeadStart(lease: Lease): Promise<void> {
    await lease.lastEpoch();
    await finishesWithin(this.#wake.promise, LEADER_HEAD_START_MS);
  }

  async #takeOver(lease: Lease): Promise<void> {
    const store = await this.store();
    await challengeLeader(this.transport);
    const term = new Term(this.settings, this.transport, { store, lease: lease.claim }, this.log);
    const renewing = setInterval(() => lease.hold().catch(() => {}), RENEW_MS);
    try {
      await term.begin(this.store, () => this.#wake.resolve());
      const stored = (await lease.hold())?.epoch;
      const epoch = Math.max(stored ?? 0, term.leader.highestEpochSeen) + 1;
      if (stored === undefined || !(await lease.recordEpoch(epoch))) return await term.end();
      this.#term = term;
      this.#standingBy = false;
      term.leader.lead(epoch);
      term.leader.events.add({
        kind: 'leader',
        level: 'info',
        message: `Leading, with epoch ${epoch}`,
      });
    } catch (error) {
      await term.end();
      throw error;
    } finally {
      clearInterval(renewing);
    }
  }

  async #standBy(holder: string): Promise<void> {
    const [host, pid] = holder.split('/');
    if (!this.settings.mayStandBy) {
      this.#refusals++;
      if (this.#refusals < MAX_REFUSALS) return;
      throw new OperatorError(
        `Process ${pid} on ${host} is running this cluster already. Stop it, or pass another ` +
          '--state-dir or --cluster. A standby controller needs both --nats and --redis.',
      );
    }
    await this.#stepDown();
    if (!this.#standingBy) this.log.info(`Standing by: process ${pid} on ${host} is leading`);
    this.#standingBy = true;
  }

  async #stepDown(): Promise<void> {
    const term = this.#term;
    this.#term = undefined;
    await term?.end();
  }
}
