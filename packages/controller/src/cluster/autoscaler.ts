import { type ApplicationRecord, wantedReleases } from '@troupe/protocol/control/application';
import type { Demand } from '@troupe/protocol/control/routes';
import { autoscale, initialScaling, type Scaling } from '../decide/autoscale.js';
import {
  countOf,
  deploymentKey,
  groupBy,
  isRunning,
  isStopping,
  ofRevision,
} from '../decide/world.js';
import type { EventLog } from '../observe/event-log.js';
import type { Fleet } from './fleet.js';
import type { MemberState } from './members.js';

export type DemandByDeployment = Map<string, { demand: number; queued: number }>;

export function sumDemand(
  members: Iterable<MemberState>,
  ofJobs: readonly Demand[] = [],
): DemandByDeployment {
  const sums: DemandByDeployment = new Map();
  for (const { demand } of [...members, { demand: ofJobs }]) {
    for (const { application, deployment, average, queued } of demand) {
      const key = deploymentKey(application, deployment);
      const sum = sums.get(key) ?? { demand: 0, queued: 0 };
      sums.set(key, { demand: sum.demand + average, queued: sum.queued + queued });
    }
  }
  return sums;
}

/** Feeds the autoscaling policy with demand, and keeps its decisions. */
export class Autoscaler {
  /** By `deploymentKey`. */
  decisions = new Map<string, Scaling>();

  constructor(
    private readonly fleet: Fleet,
    private readonly events: EventLog,
  ) {}

  /**
   * With `demand`, takes a sample and decides. Without, only brings the decisions in line with the
   * records, so that a deployment that begins to autoscale starts from the replicas that it has.
   */
  update(
    records: readonly ApplicationRecord[],
    demand: DemandByDeployment | undefined,
    now: number,
  ): void {
    const replicas = groupBy(this.fleet.replicas.values(), ({ order }) =>
      deploymentKey(order.application, order.spec.name),
    );
    const decisions = new Map<string, Scaling>();
    for (const record of records) {
      for (const spec of wantedReleases(record).flatMap(({ deployments }) => deployments)) {
        const key = deploymentKey(record.name, spec.name);
        const config = countOf(record, spec);
        if (typeof config === 'number' || decisions.has(key)) continue;
        const own = ofRevision(replicas.get(key) ?? [], spec);
        const live = own.filter((replica) => !isStopping(replica)).length;
        const before =
          this.decisions.get(key) ?? initialScaling(Math.max(live, config.minReplicas), now);
        const load = {
          demand: 0,
          queued: 0,
          ...demand?.get(key),
          readyReplicas: own.filter(isRunning).length,
        };
        const after = demand ? autoscale(config, before, load, now) : before;
        decisions.set(key, after);
        if (after.target === before.target) continue;
        this.events.add({
          kind: 'scale',
          level: 'info',
          application: record.name,
          deployment: spec.name,
          message: `Autoscaled ${spec.name} from ${before.target} to ${after.target}. ${after.reason}`,
        });
      }
    }
    this.decisions = decisions;
  }

  /** Whether one of the member's calls waits on a deployment that is scaled to zero. */
  isAwaited({ demand }: MemberState): boolean {
    return demand.some(
      ({ application, deployment, queued }) =>
        queued > 0 && this.decisions.get(deploymentKey(application, deployment))?.target === 0,
    );
  }
}
