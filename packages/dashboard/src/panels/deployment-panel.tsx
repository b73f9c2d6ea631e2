import type { DeploymentStatus, ScaleRequest } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Card } from '../card.js';
import { post } from '../data/admin-api.js';
import { plural } from '../format.js';
import { StateBadge, StateMessage } from '../state-badge.js';

interface Props {
  application: string;
  deployment: DeploymentStatus;
}

type Field = keyof ScaleRequest;

const LABELS: Record<Field, string> = {
  replicas: 'Replicas',
  minReplicas: 'Minimum',
  maxReplicas: 'Maximum',
};

export function DeploymentPanel({ application, deployment }: Props): VNode {
  const { name, status, message, autoscaling, targetReplicas } = deployment;
  return (
    <Card title={name} kind="deployment" aside={<StateBadge state={status} />}>
      <p class="muted">
        {autoscaling ? 'Autoscaling asks for ' : 'Fixed at '}
        {plural(targetReplicas, 'replica')}.
      </p>
      <StateMessage state={status} text={message} />
      <ScaleForm key={name} application={application} deployment={deployment} />
    </Card>
  );
}

function ScaleForm({ application, deployment }: Props): VNode {
  // Only what was typed is held here, so the other fields go on following the cluster.
  const [typed, setTyped] = useState<Partial<Record<Field, string>>>({});
  const [outcome, setOutcome] = useState({ text: '', failed: false });
  const current: ScaleRequest = deployment.autoscaling ?? { replicas: deployment.targetReplicas };
  const fields: Field[] = deployment.autoscaling ? ['minReplicas', 'maxReplicas'] : ['replicas'];
  const shown = (field: Field): string => typed[field] ?? `${current[field]}`;

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const request = Object.fromEntries(fields.map((field) => [field, Number(shown(field))]));
    const path = ['applications', application, 'deployments', deployment.name, 'scale'];
    try {
      await post(path.map(encodeURIComponent).join('/'), request);
      setOutcome({ text: `Set to ${Object.values(request).join('–')}.`, failed: false });
      setTyped({});
    } catch (error) {
      setOutcome({ text: (error as Error).message, failed: true });
    }
  }

  return (
    <form class="scale" onSubmit={submit}>
      <p class={outcome.failed ? 'message bad' : 'muted'} role="status">
        {outcome.text}
      </p>
      <div class="row">
        {fields.map((field) => (
          <label key={field}>
            {LABELS[field]}
            <input
              type="number"
              min={field === 'maxReplicas' ? 1 : 0}
              required
              value={shown(field)}
              onInput={({ currentTarget }) => setTyped({ ...typed, [field]: currentTarget.value })}
            />
          </label>
        ))}
        <button type="submit" class="primary">
          Scale
        </button>
      </div>
    </form>
  );
}
