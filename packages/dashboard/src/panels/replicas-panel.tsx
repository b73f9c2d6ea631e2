import type { DeploymentStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { Card } from '../card.js';
import { formatReadiness } from '../format.js';
import { ReplicaTable } from './replica-table.js';

export function ReplicasPanel({ deployment }: { deployment: DeploymentStatus }): VNode {
  const empty = deployment.autoscaling ? 'None. The next request wakes one.' : 'No replicas.';
  const readiness = <span class="muted">{formatReadiness(deployment)} running</span>;
  return (
    <Card title="Replicas" kind="replicas" aside={readiness}>
      <ReplicaTable replicas={deployment.replicas} empty={empty} byNode />
    </Card>
  );
}
