import type { ApplicationRecord, Provenance, Release } from '@troupe/protocol/control/application';
import type { CanaryPlan } from '@troupe/protocol/control/canary';
import type { ReleaseSummary, RolloutAnswer, ScaleRequest } from '@troupe/protocol/control/status';
import { BlobStore } from '@troupe/release/blobs/blob-store';
import { offerNames } from '@troupe/release/spec/suggest';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Store } from '@troupe/store/store';
import { warnOfStrandedState } from '../actors/stranded-state.js';
import type { Fleet } from '../cluster/fleet.js';
import type { Members } from '../cluster/members.js';
import { CANARY_NEED, findUnmetNeeds, needsOf } from '../decide/needs.js';
import { prefixesHeld } from '../decide/routing.js';
import type { EventLog } from '../observe/event-log.js';
import * as canaries from './canaries.js';
import * as changes from './changes.js';
import type { Records, Vault } from './records.js';
import { listReleases, noted } from './release-notes.js';
import { isSameRollout } from './restarts.js';

export interface DeployOptions {
  /** Deploy the release only if it is not the one last given this way. */
  initial?: boolean;
  canary?: CanaryPlan;
  /** Absent in a rollback, which leaves the release's note as it is. */
  provenance?: Provenance;
}

/** The changes to the desired state that users ask for. */
export class Operations {
  constructor(
    private readonly records: Records,
    private readonly vault: Vault | undefined,
    private readonly store: Store,
    private readonly fleet: Fleet,
    private readonly members: Members,
    private readonly events: EventLog,
  ) {}

  async deploy(
    name: string,
    release: Release,
    options: DeployOptions = {},
  ): Promise<RolloutAnswer> {
    const { initial, canary, provenance } = options;
    const needs = [...needsOf(release), ...(canary ? [CANARY_NEED] : [])];
    const { refusals, warnings } = findUnmetNeeds(needs, this.members.all);
    if (refusals.length > 0) throw new ServeError(409, `${refusals.join(' ')} Nothing changed.`);
    const { source } = release.build;
    if (source.kind === 'snapshot' && this.vault)
      await new BlobStore(this.vault.store).verify(source.hash);
    const before = this.records.get(name);
    const began = await this.#rollOut(name, (record) => {
      if (initial && record.initial === release.id) return record;
      const updated = canary
        ? canaries.withCanary(record, release, canary)
        : { ...changes.withRelease(record, release), ...(initial && { initial: release.id }) };
      return provenance ? noted(updated, release.id, provenance, Date.now()) : updated;
    });
    if (began) {
      warnings.push(...(await warnOfStrandedState(this.store, before, release)));
      for (const warning of warnings) this.events.announce(name, 'warn', warning);
    }
    return { release: release.id, ...(warnings.length > 0 && { warnings }) };
  }

  /**
   * Gives the canary all the requests, or `percent` of them. With a `releaseId` it is safe to
   * repeat, and cannot promote a canary that has taken the place of the one that was meant.
   */
  async promote(name: string, releaseId?: string, percent?: number): Promise<RolloutAnswer> {
    this.#existing(name);
    let release = releaseId as string;
    await this.#rollOut(name, (record) => {
      if (percent === undefined && releaseId && releaseId === record.current?.id) return record;
      release = canaries.canaryOf(record).release.id;
      if (release !== (releaseId ?? release))
        throw new ServeError(409, `The canary of ${name} is now ${release}. Nothing changed.`);
      return percent === undefined
        ? canaries.promoting(record)
        : canaries.withShare(record, percent);
    });
    if (percent !== undefined)
      this.events.announce(name, 'info', `Moving the canary ${release} to ${percent}%, on request`);
    return { release };
  }

  releases(name: string): ReleaseSummary[] {
    return listReleases(this.#existing(name));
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

  /** True if the update began a rollout or a canary. */
  async #rollOut(
    name: string,
    update: (record: ApplicationRecord) => ApplicationRecord,
    announcement?: string,
  ): Promise<boolean> {
    let began: Release | undefined;
    let ended: Release | undefined;
    const { next } = await this.records.change(name, (record) => {
      const updated = update(record);
      const [was, is] = [record.canary?.release, updated.canary?.release];
      if (was !== is) ended = was;
      if (updated.next && !isSameRollout(updated.next, record.next)) began = updated.next;
      else if (was !== is) began = is;
      if (!began) return updated;
      this.#refuseTakenPrefix(name, began.routePrefix);
      this.fleet.forgiveFailures(name);
      return updated;
    });
    if (ended) this.events.announce(name, 'info', `Ended the canary ${ended.id}, on request`);
    if (!began) return false;
    const words = next ? `Rolling out release ${began.id}` : `Starting the canary ${began.id}`;
    this.events.announce(name, 'info', announcement ?? words);
    return true;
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
}
