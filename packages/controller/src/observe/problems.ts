import type { ApplicationStatus, Problem } from '@troupe/protocol/control/status';
import type { MemberState } from '../cluster/members.js';
import { deploymentKey, groupBy } from '../decide/world.js';

/** What the controller and its members say is wrong with them. */
export function findFaults(own: readonly string[], members: readonly MemberState[]): Problem[] {
  const all = [{ name: 'controller', faults: own }, ...members].flatMap(({ name, faults }) =>
    faults.map((message) => ({ source: name, message })),
  );
  // Roles that share a process or a server report the same fault, which is one problem.
  return [...groupBy(all, ({ message }) => message)].map(([message, [first, ...others]]) => ({
    source: `${first?.source}${others.length > 0 ? ` and ${others.length} more` : ''}`,
    message,
  }));
}

/** Deployments that are short of replicas because some got stuck, failed or have nowhere to run. */
export function findUnhealthy(applications: readonly ApplicationStatus[]): Problem[] {
  return applications.flatMap(({ name: application, deployments }) =>
    deployments
      .filter(({ status }) => status === 'UNHEALTHY')
      .map(({ name, message }) => ({
        source: deploymentKey(application, name),
        message: message.split('\n')[0] as string,
      })),
  );
}
