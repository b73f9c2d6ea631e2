import type { Deferred } from '@troupe/shared/async/deferred';
import { deferred, finishesWithin } from '@troupe/shared/async/deferred';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import { StoreUnavailable } from '@troupe/store/store';
import type { Listener, Transport } from '@troupe/transport/transport';
import { answerRequest } from '../admin/admin-api.js';
import { type AdminRequest, type AdminResponse, errorResponse } from '../admin/admin-request.js';
import { Reconciler, type ReconcilerSettings } from '../reconciler.js';
import { challengeLeader, forwardToLeader, leaderAnswers, serveStandbys } from './leader-link.js';
import { Lease } from './lease.js';

const RENEW_MS = 1000;
const STANDBY_POLL_MS = 500;
/** A controller that may not stand by asks this often, which outlasts a dead holder's lease. */
const MAX_REFUSALS = 12;
/** How long an admin request waits for a takeover that is under way. */
const TAKEOVER_PATIENCE_MS = 5000;
/** A controller without NATS for this long makes way. Moving to another server takes less. */
const CUT_OFF_MS = 2000;
/** After a store outage, the time that a standby leaves the leader to reconnect and renew. */
const LEADER_HEAD_START_MS = 3000;

export interface ElectionSettings extends ReconcilerSettings {
  /** False under `troupe run`: nothing is resumed or stored, and there is no lease. */
  durable: boolean;
  /** Whether another controller could share both the store and the transport. */
  mayStandBy: boolean;
}

/**
 * Runs a reconciler for as long as this controller holds the lease. Otherwise it stands by, and
 * passes admin requests to the leader.
 */
export class Election {
  /** The reconciler, while this controller leads. */
  leader: Reconciler | undefined;
  /** Rejects if the controller cannot go on. */
  running: Promise<void> = Promise.resolve();
  #standbys: Listener | undefined;
  #store: Store | undefined;
  /** Why the last attempt to hold the lease failed, if it did. */
  #leaseFault: string | undefined;
  #takeover: Promise<void> = Promise.resolve();
  #standingBy = false;
  #stopped = false;
  #refusals = 0;
  #wake: Deferred<void> = deferred();

  constructor(
    private readonly settings: ElectionSettings,
    private readonly transport: Transport,
    private readonly openStore: () => Promise<Store>,
    private readonly log: Logger,
  ) {}

  /** Whether this controller leads or stands by. */
  get settled(): boolean {
    return this.leader !== undefined || this.#standingBy;
  }

  /** What keeps this controller from its work, each as a sentence. */
  get faults(): string[] {
    const all = [this.transport.fault, this.#store?.fault ?? this.#leaseFault];
    return all.filter((fault) => fault !== undefined);
  }

  /** Resolves once the controller leads, stands by, or has a fault that explains why not. */
  async start(): Promise<void> {
    if (!this.settings.durable) return this.#leadAlone();
    const lease = new Lease(await this.#useStore());
    const started = deferred();
    this.running = this.#keepCampaigning(lease, started.resolve);
    await Promise.race([started.promise, this.running]);
  }

  async stop(): Promise<void> {
    await this.leader?.jobs.handOver();
    this.#stopped = true;
    this.#wake.resolve();
    await this.running.catch(() => {});
    await this.#stepDown();
  }

  /** Has the leader answer, whether that is this controller or another. Never rejects. */
  async handle(request: AdminRequest): Promise<AdminResponse> {
    const answer = await this.#answerIfLeading(request);
    if (answer || !this.#standingBy) return answer ?? this.#noLeader();
    return (await forwardToLeader(this.transport, request)) ?? this.#noLeader();
  }

  async #answerIfLeading(request: AdminRequest): Promise<AdminResponse | undefined> {
    if (!this.leader) await finishesWithin(this.#takeover, TAKEOVER_PATIENCE_MS).catch(() => {});
    return this.leader && answerRequest(this.leader, request, this.log);
  }

  #noLeader(): AdminResponse {
    const why = this.faults.join(' ') || 'Try again in a few seconds.';
    const message = `No controller is leading just now. ${why}`;
    return errorResponse(new ServeError(503, message, { code: 'no_leader' }), this.log);
  }

  async #useStore(): Promise<Store> {
    this.#store = await this.openStore();
    return this.#store;
  }

  async #leadAlone(): Promise<void> {
    if (await leaderAnswers(this.transport)) {
      throw new OperatorError(
        'A controller is already running in this cluster. Use `troupe deploy`, or pass --cluster.',
      );
    }
    // The lowest epoch, so that members who have known a durable controller do not obey this one.
    await this.#takeOver(undefined, async () => 0);
  }

  async #keepCampaigning(lease: Lease, onStarted: () => void): Promise<void> {
    try {
      while (!this.#stopped) {
        this.#wake = deferred();
        try {
          await this.#campaignOnce(lease, this.#leaseFault !== undefined);
          this.#leaseFault = undefined;
        } catch (error) {
          // A leader without its store carries on from memory. Should another take over meanwhile,
          // members stop obeying this one's epoch.
          if (!(error instanceof StoreUnavailable || error instanceof ServeError)) throw error;
          // A leader's faults are logged with the cluster's other problems.
          const level = this.leader || this.#leaseFault !== undefined ? 'debug' : 'warn';
          this.#leaseFault = messageOf(error);
          this.log[level](`Cannot take or renew the lease. ${this.#leaseFault}`);
        }
        if (this.settled || this.faults.length > 0) onStarted();
        await finishesWithin(this.#wake.promise, this.leader ? RENEW_MS : STANDBY_POLL_MS);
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
    const { leader } = this;
    if (!leader) {
      this.#takeover = this.#takeOverUnder(lease);
      return this.#takeover;
    }
    const epoch = leader.epoch as number;
    // A higher epoch means that another controller has led meanwhile, so this one's memory is stale.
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
   * goes on answering until another has taken over, since the outage may be everyone's.
   */
  async #makeWay(lease: Lease): Promise<void> {
    const epoch = this.leader?.epoch;
    if (epoch !== undefined && (await lease.lastEpoch()) > epoch) await this.#stepDown();
  }

  /** The leader's lease may have lapsed only because the store was down. Rejects if it still is. */
  async #giveHeadStart(lease: Lease): Promise<void> {
    await lease.lastEpoch();
    await finishesWithin(this.#wake.promise, LEADER_HEAD_START_MS);
  }

  async #takeOverUnder(lease: Lease): Promise<void> {
    await challengeLeader(this.transport);
    const renewing = setInterval(() => lease.hold().catch(() => {}), RENEW_MS);
    try {
      await this.#takeOver(lease, (highestSeen) => lease.takeEpochAbove(highestSeen));
    } finally {
      clearInterval(renewing);
    }
    const { leader } = this;
    leader?.events.add({
      kind: 'leader',
      level: 'info',
      message: `Leading, with epoch ${leader.epoch}`,
    });
  }

  /** Starts a reconciler, and lets it lead if `takeEpoch` gives it an epoch once it has adopted. */
  async #takeOver(
    lease: Lease | undefined,
    takeEpoch: (highestSeen: number) => Promise<number | undefined>,
  ): Promise<void> {
    const { settings, transport, log } = this;
    const vault = lease && { store: lease.store, fence: lease.claim };
    const reconciler = new Reconciler(settings, transport, vault, log, () => this.faults);
    try {
      await reconciler.adopt(() => this.#useStore());
      this.#standbys = await serveStandbys(transport, {
        answer: async (request) => (await this.#answerIfLeading(request)) ?? this.#noLeader(),
        challenged: () => this.#wake.resolve(),
      });
      const epoch = await takeEpoch(reconciler.highestEpochSeen);
      if (epoch === undefined) return;
      reconciler.lead(epoch);
      this.leader = reconciler;
      this.#standingBy = false;
    } finally {
      if (!this.leader) await this.#stepDown(reconciler);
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

  async #stepDown(reconciler = this.leader): Promise<void> {
    const standbys = this.#standbys;
    this.leader = undefined;
    this.#standbys = undefined;
    await reconciler?.stop();
    await standbys?.close();
  }
}
