import type { ApplicationRecord } from '@troupe/protocol/control/application';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import { purgeState } from '../actors/purge-state.js';
import type { Fleet } from '../cluster/fleet.js';
import type { Action } from '../decide/reconcile.js';
import type { JobKeeper } from '../jobs/job-keeper.js';
import type { EventLog } from '../observe/event-log.js';
import { advanced } from './canaries.js';
import * as changes from './changes.js';
import type { Records, Vault } from './records.js';
import { isSameRollout } from './restarts.js';

/** Every round repeats a verdict that could not be stored. It is tried again only this often. */
const RETRY_MS = 1000;

type Verdict = Extract<Action, { type: 'promote' | 'fail' | 'advance' | 'forget' }>;

/** The changes to the desired state that the reconciler decides on. */
export class Conclusions {
  readonly #concluding = new Set<string>();

  constructor(
    private readonly records: Records,
    private readonly vault: Vault | undefined,
    private readonly fleet: Fleet,
    private readonly events: EventLog,
    private readonly jobs: JobKeeper,
    private readonly log: Logger,
  ) {}

  /** Stores a verdict in the background. Until it is stored, nothing acts on it. */
  conclude(verdict: Verdict): void {
    const { application } = verdict;
    if (this.#concluding.has(application)) return;
    this.#concluding.add(application);
    this.#store(verdict).then(
      () => this.#concluding.delete(application),
      (error: unknown) => {
        this.log.debug(`Cannot store a change of ${application} yet: ${messageOf(error)}`);
        setTimeout(() => this.#concluding.delete(application), RETRY_MS).unref();
      },
    );
  }

  async #store(verdict: Verdict): Promise<void> {
    const { application } = verdict;
    if (verdict.type === 'advance') return this.#advanceCanary(verdict);
    if (verdict.type !== 'forget') await this.#endRollout(verdict);
    else {
      const { removal } = this.records.get(application) as ApplicationRecord;
      if (removal === 'purging' && this.vault) {
        await purgeState(this.vault, application);
        await this.jobs.purge(application);
      }
      await this.records.change(application, (record) =>
        record.removal === removal ? changes.removed(record) : record,
      );
      this.fleet.forgiveFailures(application);
      this.events.announce(application, 'info', `Deleted ${application}`);
    }
    this.#collectBlobs().catch((error: unknown) => {
      this.log.warn(`Cannot remove the files of old releases: ${messageOf(error)}`);
    });
  }

  async #endRollout(verdict: Extract<Verdict, { release: string }>): Promise<void> {
    const { application, release } = verdict;
    const judged = this.records.get(application) as ApplicationRecord;
    let stands = false;
    await this.records.change(application, (record) => {
      // A restart may be stored first. It keeps the release's id, but its replicas are not ready.
      stands = judged.next
        ? isSameRollout(judged.next, record.next)
        : record.canary === judged.canary;
      if (!stands) return record;
      return verdict.type === 'promote'
        ? changes.promoted(record, release)
        : changes.failed(record, verdict);
    });
    if (!stands) return;
    const isRestart = judged.current?.id === release;
    if (verdict.type === 'promote') {
      const words = isRestart ? 'The restart is complete' : `Release ${release} is serving`;
      this.events.announce(application, 'info', words);
    } else {
      const subject = isRestart ? 'The restart' : `Release ${release}`;
      this.events.announce(
        application,
        'error',
        `${subject} failed. ${verdict.message.split('\n')[0]}`,
      );
    }
  }

  async #advanceCanary({
    application,
    passed,
  }: Extract<Verdict, { type: 'advance' }>): Promise<void> {
    const { canary } = this.records.get(application) as ApplicationRecord;
    let stands = false;
    await this.records.change(application, (record) => {
      stands = record.canary === canary;
      return stands ? advanced(record) : record;
    });
    if (!stands || !canary) return;
    const { release, targetPercent } = canary;
    const news = passed
      ? `passed at ${targetPercent}%. ${passed}`
      : `takes ${targetPercent}% of requests`;
    this.events.announce(application, 'info', `The canary ${release.id} ${news}`);
  }

  async #collectBlobs(): Promise<void> {
    if (!this.vault) return;
    const sources = this.records.all.flatMap(changes.releasesOf).map(({ build }) => build.source);
    const kept = sources.flatMap((source) => (source.kind === 'snapshot' ? [source.hash] : []));
    await new BlobStore(this.vault.store).collect(kept);
  }
}
