import type { CanaryStatus, SideFigures } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Card } from '../card.js';
import { useChanges } from '../changes/use-changes.js';
import { formatDuration, formatNumber, formatShare } from '../format.js';
import { promotion, rollback, shareChange } from './release-changes.js';

interface CanaryPanelProps {
  application: string;
  serving: string;
  canary: CanaryStatus;
}

export function CanaryPanel({ application, serving, canary }: CanaryPanelProps): VNode {
  const { release, percent, targetPercent, message, steps, figures } = canary;
  const { make, feedback } = useChanges();
  const [typed, setTyped] = useState<string>();

  function setShare(event: Event): void {
    event.preventDefault();
    if (typed === undefined) return;
    const { question, send } = shareChange(application, canary, Number(typed));
    make({ question, send: () => send().finally(() => setTyped(undefined)) });
  }

  const plan = steps ? `Automatic: ${steps.join(', ')}%` : 'Manual';
  return (
    <Card title="Canary" kind="canary" aside={<span class="muted clip">{plan}</span>}>
      <div class="sides">
        <Side name="Serving" release={serving} percent={100 - percent} figures={figures.serving} />
        <Side name="Canary" release={release} percent={percent} figures={figures.canary} />
      </div>
      <p class="muted">The figures are since the share last changed. {withCommands(message)}</p>
      {feedback}
      <div class="row steering">
        <form class="row" onSubmit={setShare}>
          <input
            type="number"
            aria-label="The canary’s share, in percent"
            min={0}
            max={100}
            step="any"
            required
            value={typed ?? targetPercent}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
          %
          <button type="submit" aria-disabled={typed === undefined}>
            Set share
          </button>
        </form>
        <div class="row">
          <button type="button" onClick={() => make(rollback(application, serving, canary))}>
            Roll back
          </button>
          <button
            type="button"
            class="primary"
            onClick={() => make(promotion(application, canary))}
          >
            Promote
          </button>
        </div>
      </div>
    </Card>
  );
}

/** The controller writes a command between backticks, as for a terminal. */
function withCommands(message: string): (string | VNode)[] {
  return message.split('`').map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
}

interface SideProps {
  name: string;
  release: string;
  percent: number;
  figures: SideFigures;
}

function Side({ name, release, percent, figures }: SideProps): VNode {
  const { requests, errors, p95Ms } = figures;
  return (
    <section aria-label={`${name} release`}>
      <h3>
        {name} <code>{release}</code>
      </h3>
      <dl>
        <dt>Share</dt>
        <dd>{formatShare(percent, 100)}</dd>
        <dt>Requests</dt>
        <dd>{requests.toLocaleString('en')}</dd>
        <dt>5xx</dt>
        <dd class={errors > 0 ? 'failing' : undefined}>
          {formatNumber(errors)}
          {errors > 0 && ` (${formatShare(errors, requests)})`}
        </dd>
        <dt>p95</dt>
        <dd>{formatDuration(p95Ms)}</dd>
      </dl>
    </section>
  );
}
