import type { AutoscalingOptions, DeploymentOptions } from '@troupe/protocol/control/options';
import type { Path, Problem } from './problems.js';
import { offerNames } from './suggest.js';

/** Options from the code or from an override alone, before the two are merged. */
export type PartialOptions = Omit<DeploymentOptions, 'autoscaling'> & {
  autoscaling?: Partial<AutoscalingOptions>;
};

/** A problem that several keys make together. Any of them may be the one to mend. */
export interface Conflict extends Problem {
  otherPath?: Path;
}

/** What is wrong with options whatever else is added to them. */
export function findConflicts(name: string, options: PartialOptions): Conflict[] {
  const { replicas, autoscaling, actor, multiplex, idempotent } = options;
  const conflicts: Conflict[] = [];
  const clash = (key: string, other: string, advice: string): void => {
    const message = `deployment ${name} has both "${key}" and "${other}". ${advice}`;
    conflicts.push({ path: [key], otherPath: [other], message });
  };
  if (replicas !== undefined && autoscaling) {
    clash('replicas', 'autoscaling', 'Keep one: a count is either fixed or follows demand.');
  }
  if (actor && multiplex) clash('actor', 'multiplex', 'Keep one: an actor has a single owner.');
  if (actor && (Array.isArray(idempotent) ? idempotent.length > 0 : idempotent)) {
    clash('idempotent', 'actor', 'Keep one: a call that ran again could change the state twice.');
  }
  const { minReplicas = 0, maxReplicas = Number.POSITIVE_INFINITY } = autoscaling ?? {};
  if (minReplicas > maxReplicas) {
    conflicts.push({
      path: ['autoscaling', 'minReplicas'],
      otherPath: ['autoscaling', 'maxReplicas'],
      message:
        `"minReplicas" (${minReplicas}) is above "maxReplicas" (${maxReplicas}) in deployment ` +
        `${name}. Lower the one or raise the other.`,
    });
  }
  return conflicts;
}

/** What is wrong with a deployment's final options, given the methods that it has. */
export function findGaps(name: string, options: PartialOptions, methods: string[]): Problem[] {
  const { autoscaling, idempotent } = options;
  const gaps: Problem[] = [];
  if (autoscaling && autoscaling.maxReplicas === undefined) {
    const message = `"autoscaling" in deployment ${name} needs "maxReplicas".`;
    gaps.push({ path: ['autoscaling'], message });
  }
  for (const method of typeof idempotent === 'object' ? idempotent : []) {
    if (methods.includes(method)) continue;
    const offer = offerNames(method, methods, 'methods');
    const message =
      `"idempotent" in deployment ${name} names "${method}", which is not one of its ` +
      `methods. ${offer}`;
    gaps.push({ path: ['idempotent'], message });
  }
  return gaps;
}
