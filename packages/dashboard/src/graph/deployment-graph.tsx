import type {
  Activity,
  ActivityPoint,
  ApplicationStatus,
  DeploymentStatus,
  Traffic,
} from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Card } from '../card.js';
import { get } from '../data/admin-api.js';
import { linkTo } from '../data/use-place.js';
import { usePoll } from '../data/use-poll.js';
import { formatDuration, formatNumber, formatReadiness, formatShare } from '../format.js';
import { asClientsSee, StateDot } from '../state-badge.js';
import { BOX, layOut } from './layout.js';

interface GraphProps {
  application: ApplicationStatus;
  traffic: Traffic | undefined;
  chosen: string;
}

export function DeploymentGraph({ application, traffic, chosen }: GraphProps): VNode {
  const deployments = new Map(application.deployments.map((each) => [each.name, each]));
  const latest = useLatestActivity(application.name, [...deployments.keys()]);
  const { width, height, boxes, edges } = layOut(application.deployments);
  const view = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // Not `scrollIntoView`, which would also move the page away from what stands above the graph.
    const box = boxes.find(({ name }) => name === chosen);
    if (!box || !view.current) return;
    const { clientWidth, clientHeight } = view.current;
    view.current.scrollTo(
      box.x - (clientWidth - BOX.width) / 2,
      box.y - (clientHeight - BOX.height) / 2,
    );
  }, [chosen]);
  const hint = deployments.size > 1 && <span class="muted">Pick one for the panels below</span>;
  return (
    <Card title="Deployments" kind="graph" aside={hint}>
      <div ref={view} class="scroll">
        <div class="drawing" style={{ width: `${width}px`, height: `${height}px` }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5">
              <path d="M0 0 8 4 0 8z" />
            </marker>
            {edges.map(({ from, to, path }) => (
              <path
                key={path}
                d={path}
                class={[from, to].includes(chosen) ? 'edge near' : 'edge'}
              />
            ))}
          </svg>
          {boxes.map(({ name, x, y }) => (
            <a
              key={name}
              class="box"
              href={linkTo(application.name, name)}
              aria-current={name === chosen}
              style={{
                left: `${x}px`,
                top: `${y}px`,
                width: `${BOX.width}px`,
                height: `${BOX.height}px`,
              }}
            >
              <Summary
                deployment={deployments.get(name) as DeploymentStatus}
                now={latest?.get(name)}
                traffic={name === application.ingress ? traffic : undefined}
              />
            </a>
          ))}
        </div>
      </div>
    </Card>
  );
}

interface SummaryProps {
  deployment: DeploymentStatus;
  now: ActivityPoint | undefined;
  /** Only the ingress has clients. */
  traffic: Traffic | undefined;
}

function Summary({ deployment, now, traffic }: SummaryProps): VNode {
  const { name, status, dependencies } = deployment;
  return (
    <>
      <span class="row">
        <StateDot state={asClientsSee(status, traffic)} />
        <strong class="clip" title={name}>
          {name}
        </strong>
        <span class="muted end" title="Running and target replicas">
          {formatReadiness(deployment)}
        </span>
      </span>
      <span class="row muted">
        <span>{formatNumber(now?.requestsPerSecond)}/s</span>
        <span class="clip end">
          {failuresOf(now, traffic) ?? `p99 ${formatDuration(now?.p99Ms)}`}
        </span>
      </span>
      {dependencies.length > 0 && <span class="unseen">Calls {dependencies.join(', ')}</span>}
    </>
  );
}

/** A call that threw may be a client's mistake, or be caught by its caller, so it is no alarm. */
function failuresOf(now: ActivityPoint | undefined, traffic: Traffic | undefined): VNode | null {
  if (traffic?.errors)
    return <span class="failing">{formatShare(traffic.errors, traffic.requests)} 5xx</span>;
  if (traffic || !now?.errorsPerSecond) return null;
  return (
    <span class="throwing">{formatShare(now.errorsPerSecond, now.requestsPerSecond)} threw</span>
  );
}

function useLatestActivity(
  application: string,
  names: readonly string[],
): Map<string, ActivityPoint | undefined> | undefined {
  async function latestOf(deployment: string): Promise<[string, ActivityPoint | undefined]> {
    const { points } = await get<Activity>('activity', { application, deployment, seconds: '1' });
    return [deployment, points[0]];
  }
  const key = JSON.stringify([application, names]);
  return usePoll(key, async () => new Map(await Promise.all(names.map(latestOf)))).value;
}
