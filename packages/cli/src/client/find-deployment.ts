import type { ClusterStatus } from '@troupe/protocol/control/status';
import { offerNames } from '@troupe/release/spec/suggest';
import { OperatorError } from '@troupe/shared/errors/operator-error';

/** Resolves `[application/]deployment` against what is deployed. */
export function findDeployment(
  { applications }: ClusterStatus,
  typed: string,
): { application: string; deployment: string } {
  const all = applications.flatMap(({ name: application, deployments }) =>
    deployments.map(({ name: deployment }) => ({
      application,
      deployment,
      full: `${application}/${deployment}`,
    })),
  );
  const matches = all.filter(({ deployment, full }) => typed === deployment || typed === full);
  if (matches.length > 1) {
    const choices = matches.map(({ full }) => full).join(', ');
    throw new OperatorError(`Several applications have a ${typed}. Name one of: ${choices}.`);
  }
  if (matches[0]) return matches[0];
  const qualified = applications.length > 1 || typed.includes('/');
  const known = all.map(({ deployment, full }) => (qualified ? full : deployment));
  const offer = known.length > 0 ? offerNames(typed, known, 'deployments') : 'Nothing is deployed.';
  throw new OperatorError(`There is no deployment "${typed}". ${offer}`);
}
