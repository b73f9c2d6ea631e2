import type { DeploymentStatus, Traffic } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { Card } from '../card.js';
import { ScaleForm } from '../changes/scale-form.js';
import { plural } from '../format.js';
import { asClientsSee, StateBadge, StateMessage } from '../state-badge.js';

interface DeploymentPanelProps {
  application: string;
  deployment: DeploymentStatus;
  /** Only the ingress has clients. */
  traffic: Traffic | undefined;
}

export function DeploymentPanel({ application, deployment, traffic }: DeploymentPanelProps): VNode {
  const { name, status, message, autoscaling, targetReplicas, replicas } = deployment;
  // A canary's replicas are in the target, but come on top of the count that scaling sets.
  const extra = replicas.filter(({ canary, state }) => canary && state !== 'STOPPING').length;
  const count = Math.max(0, targetReplicas - extra);
  return (
    <Card
      title={name}
      kind="deployment"
      aside={<StateBadge state={asClientsSee(status, traffic)} />}
    >
      <p class="muted">
        {autoscaling ? 'Autoscaling asks for ' : 'Fixed at '}
        {plural(count, 'replica')}
        {extra > 0 && `, and the canary has ${extra}`}.
      </p>
      <StateMessage state={status} text={message} />
      <ScaleForm
        key={name}
        application={application}
        deployment={name}
        current={autoscaling ?? { replicas: count }}
      />
    </Card>
  );
}
