import type { ApplicationRecord, Release } from '@troupe/protocol/control/application';
import type { ClusterEvent, RolloutAnswer, ScaleRequest } from '@troupe/protocol/control/status';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { offerNames } from '@troupe/release/spec/suggest';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import type { Logger } from '@troupe/shared/log/logger';
import type { Store } from '@troupe/store/store';
import { purgeState } from '../actors/purge-state.js';
import { warnOfStrandedState } from '../actors/stranded-state.js';
import type { Fleet } from '../cluster/fleet.js';
import type { Members } from '../cluster/members.js';
import { findUnmetNeeds, needsOf } from '../decide/needs.js';
import type { Action } from '../decide/reconcile.js';
import { prefixesHeld } from '../decide/routing.js';
import type { JobKeeper } from '../jobs/job-keeper.js';
import type { EventLog } from '../observe/event-log.js';
import * as changes from './changes.js';
import type { Records, Vault } from './records.js';
import { isSameRollout } from './restarts.js';

/** Every round repeats a verdict that could not be stored. It is tried again only this often. */
const RETRY_MS = 1000;

type Verdict = Extract<Action, { type: 'promote' | 'fail' | 'forget' }>;

/** The changes to the desired state: those that users ask for, and the reconciler's verdicts. */
export class Operations {
  readonly #concluding = new Set<string>();

  constructor(
    private readonly records: Records,
    private readonly vault: Vault | undefined,
    private readonly store: Store,
    private readonly fleet: Fleet,
    private readonly members: Members,
    private readonly events: EventLog,
    private readonly jobs: JobKeeper,
    private readonly log: Logger,
  ) {}

  /** An `initial` release is deployed only if it is not the one last given that way. */
  async deploy(name: string, release: Release, initial = false): Promise<RolloutAnswer> {
    const { refusals, warnings } = findUnmetNeeds(needsOf(release), this.members.all);
    if (refusals.length > 0) throw new ServeError(409, `${refusals.join(' ')} Nothing changed.`);
    const { source } = release.build;
    if (source.kind === 'snapshot' && this.vault)
      await new BlobStore(this.vault.store).verify(source.hash);
    const before = this.records.get(name);
    const began = await this.#rollOut(name, (record) => {
      if (initial && record.initial === release.id) return record;
      return { ...changes.withRelease(record, release), ...(initial && { initial: release.id }) };
    });
    if (began) {
      warnings.push(...(await warnOfStrandedState(this.store, before, release)));
      for (const warning of warnings) this.#announce(name, 'warn', warning);
    }
    return { release: release.id, ...(warnings.length > 0 && { warnings }) };
  }

  /** With a `releaseId` it is safe to repeat. Without one, a second rollback undoes the first. */
  async rollback(name: string, releaseId: string | undefined): Promise<RolloutAnswer> {
    return this.deploy(name, changes.rollbackTarget(this.#existing(name), releaseId));
  }

  /** `id` names this restart, which makes it safe to repeat. */
  async restart(name: string, deployment: string | undefined, id: string): Promise<RolloutAnswer> {
    this.#existing(name);
    const words = `Restarting ${deployment ?? 'every deployment'}, on request`;
    await this.#rollOut(name, (record) => changes.restarted(record, deployment, id), words);
    const { next, current } = this.#existing(name);
    return { release: ((next ?? current) as Release).id };
  }

  async scale(name: string, deployment: string, request: ScaleRequest): Promise<void> {
    this.#existing(name);
    const { scales } = await this.records.change(name, (record) =>
      changes.scaled(record, deployment, request),
    );
    const count = scales[deployment]?.count ?? 0;
    const to =
      typeof count === 'number' ? count : `between ${count.minReplicas} and ${count.maxReplicas}`;
    const message = `Scaled ${deployment} to ${to}, on request`;
    this.events.add({ kind: 'scale', level: 'info', application: name, deployment, message });
  }

  /** The actor state of an application that is already deleted can still be purged. */
  async remove(name: string, purge: boolean): Promise<void> {
    if (!(purge && this.records.get(name))) this.#existing(name);
    await this.records.change(name, (record) => changes.removing(record, purge));
  }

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
      this.#announce(application, 'info', `Deleted ${application}`);
    }
    this.#collectBlobs().catch((error: unknown) => {
      this.log.warn(`Cannot remove the files of old releases: ${messageOf(error)}`);
    });
  }

  async #endRollout(verdict: Exclude<Verdict, { type: 'forget' }>): Promise<void> {
    const { application, release } = verdict;
    const judged = this.records.get(application) as ApplicationRecord;
    let stands = false;
    await this.records.change(application, (record) => {
      // A restart may be stored first. It keeps the release's id, but its replicas are not ready.
      stands = isSameRollout(judged.next as Release, record.next);
      if (!stands) return record;
      return verdict.type === 'promote'
        ? changes.promoted(record, release)
        : changes.failed(record, verdict);
    });
    if (!stands) return;
    const isRestart = judged.current?.id === release;
    if (verdict.type === 'promote') {
      const words = isRestart ? 'The restart is complete' : `Release ${release} is serving`;
      this.#announce(application, 'info', words);
    } else {
      const subject = isRestart ? 'The restart' : `Release ${release}`;
      this.#announce(application, 'error', `${subject} failed. ${verdict.message.split('\n')[0]}`);
    }
  }

  /** True if the update began a rollout. */
  async #rollOut(
    name: string,
    update: (record: ApplicationRecord) => ApplicationRecord,
    announcement?: string,
  ): Promise<boolean> {
    let began: Release | undefined;
    await this.records.change(name, (record) => {
      const updated = update(record);
      if (!updated.next || isSameRollout(updated.next, record.next)) return updated;
      began = updated.next;
      this.#refuseTakenPrefix(name, began.routePrefix);
      this.fleet.forgiveFailures(name);
      return updated;
    });
    if (began) this.#announce(name, 'info', announcement ?? `Rolling out release ${began.id}`);
    return began !== undefined;
  }

  #refuseTakenPrefix(name: string, prefix: string): void {
    const owner = this.records.all.find(
      (other) => other.name !== name && prefixesHeld(other).includes(prefix),
    );
    if (!owner) return;
    const advice = 'Pass another --route-prefix, or delete that application.';
    throw new ServeError(409, `The route prefix ${prefix} belongs to "${owner.name}". ${advice}`);
  }

  #existing(name: string): ApplicationRecord {
    const known = this.records.all.filter(({ removal }) => removal !== 'deleted');
    const record = known.find((candidate) => candidate.name === name);
    if (record) return record;
    const names = known.map((candidate) => candidate.name);
    const offer = names.length > 0 ? offerNames(name, names, 'applications') : 'None is deployed.';
    throw new ServeError(404, `There is no application "${name}". ${offer}`);
  }

  async #collectBlobs(): Promise<void> {
    if (!this.vault) return;
    const sources = this.records.all.flatMap(changes.releasesOf).map(({ build }) => build.source);
    const kept = sources.flatMap((source) => (source.kind === 'snapshot' ? [source.hash] : []));
    await new BlobStore(this.vault.store).collect(kept);
  }

  #announce(application: string, level: ClusterEvent['level'], message: string): void {
    this.events.add({ kind: 'rollout', level, application, message });
  }
}
