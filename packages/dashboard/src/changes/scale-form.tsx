import type { ScaleRequest } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { pathOf, post } from '../data/admin-api.js';
import { useChanges } from './use-changes.js';

interface ScaleFormProps {
  application: string;
  deployment: string;
  current: ScaleRequest;
}

type Field = keyof ScaleRequest;

const LABELS: Record<Field, string> = {
  replicas: 'Replicas',
  minReplicas: 'Minimum',
  maxReplicas: 'Maximum',
};

export function ScaleForm({ application, deployment, current }: ScaleFormProps): VNode {
  // Only what was typed is held here, so the other fields go on following the cluster.
  const [typed, setTyped] = useState<Partial<Record<Field, string>>>();
  // Shown until the status catches up, so that the old count does not come back meanwhile.
  const [sent, setSent] = useState<ScaleRequest>();
  const { make, clearOutcome, feedback } = useChanges();
  const fields: Field[] = 'replicas' in current ? ['replicas'] : ['minReplicas', 'maxReplicas'];
  const shown = (field: Field): string => typed?.[field] ?? `${sent?.[field] ?? current[field]}`;
  const inWords = (request: ScaleRequest): string =>
    fields.map((field) => request[field]).join('–');

  useEffect(() => {
    if (!sent || inWords(sent) !== inWords(current)) clearOutcome();
    setSent(undefined);
  }, [inWords(current)]);

  function submit(event: Event): void {
    event.preventDefault();
    if (!typed) return;
    const request = Object.fromEntries(fields.map((field) => [field, Number(shown(field))]));
    const stopping = {
      title: `Scale ${deployment} to 0?`,
      consequence:
        'Every replica stops, and no call to it is answered until you scale it up again.',
      verb: 'Scale to 0',
    };
    make({
      question: request.replicas === 0 ? stopping : undefined,
      async send() {
        await post(
          pathOf('applications', application, 'deployments', deployment, 'scale'),
          request,
        );
        setSent(request);
        setTyped(undefined);
        return `Set to ${inWords(request)}.`;
      },
    });
  }

  function edit(field: Field, value: string): void {
    setTyped({ ...typed, [field]: value });
    clearOutcome();
  }

  return (
    <form class="scale" onSubmit={submit}>
      {feedback}
      <div class="row">
        {fields.map((field) => (
          <label key={field}>
            {LABELS[field]}
            <input
              type="number"
              min={field === 'maxReplicas' ? 1 : 0}
              required
              value={shown(field)}
              onInput={({ currentTarget }) => edit(field, currentTarget.value)}
            />
          </label>
        ))}
        <button type="submit" class="primary" aria-disabled={!typed}>
          Scale
        </button>
      </div>
    </form>
  );
}
