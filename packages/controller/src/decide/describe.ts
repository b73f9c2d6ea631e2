import type { ApplicationRecord, DeploymentSpec } from '@troupe/protocol/control/application';
import type {
  ApplicationStatus,
  DeploymentState,
  DeploymentStatus,
  ReplicaStatus,
} from '@troupe/protocol/control/status';
import { describeCanary } from './canary/describe.js';
import { canarySpecs, canaryTarget } from './canary/replicas.js';
import type { Wait } from './reconcile.js';
import {
  countOf,
  deploymentKey,
  groupBy,
  isPlanned,
  isRunning,
  type Observed,
  ofRevision,
  type Replica,
  revisionKey,
  stateOf,
  targetOf,
} from './world.js';

export function describeApplication(
  record: ApplicationRecord,
  replicas: readonly Replica[],
  waits: readonly Wait[],
  world: Observed,
): ApplicationStatus | undefined {
  const { name, current, next, canary, failed, history, removal } = record;
  const serving = current ?? next ?? failed?.release;
  if (!serving || removal === 'deleted') return undefined;

  const byDeployment = groupBy(replicas, ({ order }) => order.spec.name);
  const ofCanary = canary && !next && !removal ? canarySpecs(canary.release, current) : [];
  const specs = [
    ...(next?.deployments ?? []),
    ...serving.deployments,
    ...ofCanary,
    ...(failed?.release.deployments.filter((spec) => spec.name === failed.deployment) ?? []),
    ...replicas.map(({ order }) => order.spec),
  ];
  const deployments = [...groupBy(specs, (spec) => spec.name)].map(([deployment, [spec]]) => {
    const own = waits.filter((wait) => wait.deployment === deployment);
    const all = byDeployment.get(deployment) ?? [];
    const twin = ofCanary.find((candidate) => candidate.name === deployment);
    return twin
      ? describeBothSides(record, [spec as DeploymentSpec, twin], all, own, world)
      : describeDeployment(record, spec as DeploymentSpec, all, own, world);
  });
  const canaryStatus = describeCanary(record, replicas, waits, world);
  return {
    name,
    routePrefix: serving.routePrefix,
    release: serving.id,
    targetRelease: (next ?? canary?.release ?? failed?.release ?? serving).id,
    earlierReleases: history.map(({ id }) => id),
    ...applicationState(record, deployments),
    ingress: serving.ingress,
    deployments,
    ...(canaryStatus && { canary: canaryStatus }),
  };
}

function applicationState(
  { current, next, canary, failed, removal }: ApplicationRecord,
  deployments: readonly DeploymentStatus[],
): Pick<ApplicationStatus, 'status' | 'message'> {
  if (removal) return { status: 'DELETING', message: 'Draining its replicas.' };
  if (next) {
    const message = next.id === current?.id ? 'Restarting.' : `Rolling out release ${next.id}.`;
    return { status: 'DEPLOYING', message };
  }
  if (failed && failed.release.id === current?.id) {
    const message = `The restart failed, so the old replicas are still serving. ${failed.message}`;
    return { status: 'DEPLOY_FAILED', message };
  }
  if (failed) {
    const kept = current ? `, so ${current.id} is still serving` : '';
    const message = `Release ${failed.release.id} failed${kept}. ${failed.message}`;
    return { status: 'DEPLOY_FAILED', message };
  }
  const sick = deployments.find(({ status }) => status === 'UNHEALTHY');
  if (sick) return { status: 'UNHEALTHY', message: `${sick.name}: ${sick.message}` };
  // After a restart of the whole cluster, an application is deployed but cannot answer yet.
  const absent = ({ targetReplicas, replicas, autoscaling }: DeploymentStatus): boolean =>
    targetReplicas > 0 &&
    autoscaling?.minReplicas !== 0 &&
    !replicas.some(({ state }) => state === 'RUNNING');
  if (deployments.some(absent)) return { status: 'DEPLOYING', message: 'Starting replicas.' };
  if (!canary) return { status: 'RUNNING', message: '' };
  const { release, percent } = canary;
  return percent === undefined
    ? { status: 'DEPLOYING', message: `Starting release ${release.id} as a canary.` }
    : { status: 'CANARY', message: `Release ${release.id} takes ${percent}% of requests.` };
}

/** A deployment's state is that of its serving side, so a bad canary makes nothing `UNHEALTHY`. */
function describeBothSides(
  record: ApplicationRecord,
  [spec, canarySpec]: [DeploymentSpec, DeploymentSpec],
  replicas: readonly Replica[],
  waits: readonly Wait[],
  world: Observed,
): DeploymentStatus {
  const own = new Set(ofRevision(replicas, canarySpec));
  const others = replicas.filter((replica) => !own.has(replica));
  const servingWaits = waits.filter(({ forCanary }) => !forCanary);
  const serving = describeDeployment(record, spec, others, servingWaits, world);
  const target = canaryTarget(record, canarySpec, world);
  const isSettled = own.size === target && [...own].every(isRunning);
  const listed = [
    ...[...own].map((replica) => describeReplica(replica, world)),
    ...pending(waits.filter(({ forCanary }) => forCanary)),
  ];
  return {
    ...serving,
    status: serving.status === 'HEALTHY' && !isSettled ? 'UPDATING' : serving.status,
    targetReplicas: serving.targetReplicas + target,
    replicas: [...serving.replicas, ...listed.map((one) => ({ ...one, canary: true as const }))],
  };
}

function describeDeployment(
  record: ApplicationRecord,
  spec: DeploymentSpec,
  replicas: readonly Replica[],
  waits: readonly Wait[],
  world: Observed,
): DeploymentStatus {
  const { current, next, failed, removal } = record;
  const count = countOf(record, spec);
  const wanted =
    !removal && (next?.deployments.includes(spec) || current?.deployments.includes(spec));
  const target = wanted ? targetOf(record, spec, world) : 0;
  const own = replicas.filter(({ order }) => order.spec.revision === spec.revision);
  const running = own.filter(isRunning).length;
  const trouble = world.troubles.get(revisionKey(record.name, spec));
  const scaling = typeof count === 'number' ? undefined : count;
  const notes = [
    waits[0]?.reason,
    scaling && world.autoscaled.get(deploymentKey(record.name, spec.name))?.reason,
    trouble && `Last failure: ${trouble.message}`,
  ];

  const replacesFailure = ({ replaces, readyAt }: Replica): boolean =>
    replaces?.cause === 'failure' && readyAt === undefined;
  const isTakingOver = ({ replaces }: Replica): boolean =>
    isPlanned(replaces) && world.replicas.has(replaces.replica);

  let status: DeploymentState = 'HEALTHY';
  if (failed && (failed.deployment === spec.name || !current)) status = 'DEPLOY_FAILED';
  else if (next) status = 'UPDATING';
  else if (running < target) {
    const failing = trouble && (trouble.failedStarts > 0 || own.some(replacesFailure));
    status =
      failing || waits.some(({ noRoom }) => !noRoom || running === 0) ? 'UNHEALTHY' : 'UPSCALING';
  } else if (own.length < replicas.length && wanted) status = 'UPDATING';
  else if (replicas.length > target && own.some(isTakingOver)) status = 'UPDATING';
  else if (replicas.length > target) status = 'DOWNSCALING';

  return {
    name: spec.name,
    status,
    message: failed?.deployment === spec.name ? failed.message : notes.filter(Boolean).join(' '),
    targetReplicas: target,
    replicas: [...replicas.map((replica) => describeReplica(replica, world)), ...pending(waits)],
    dependencies: spec.dependencies,
    ...(scaling && {
      autoscaling: { minReplicas: scaling.minReplicas, maxReplicas: scaling.maxReplicas },
    }),
  };
}

function describeReplica(replica: Replica, { agents }: Observed): ReplicaStatus {
  const { id, pid, ongoing, message } = replica.report;
  const node = agents.get(replica.agentId)?.node ?? '';
  return {
    id,
    state: stateOf(replica),
    node,
    pid,
    ongoing,
    message: message || replica.stopReason,
  };
}

function pending(waits: readonly Wait[]): ReplicaStatus[] {
  return waits
    .flatMap((wait) => new Array<Wait>(wait.count).fill(wait))
    .map(({ deployment, reason, forCanary }, index) => ({
      id: `${deployment}${forCanary ? '-canary' : ''}-pending-${index + 1}`,
      state: 'PENDING',
      node: '',
      pid: 0,
      ongoing: 0,
      message: reason,
    }));
}
