import type { DeploymentStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Card } from '../card.js';
import { recall, remember } from '../data/storage.js';
import { type LogLine, useLogs } from '../data/use-logs.js';
import { LogRow } from './log-row.js';

const AT_END_PX = 8;

interface LogsPanelProps {
  application: string;
  deployment: DeploymentStatus | undefined;
}

export function LogsPanel({ application, deployment }: LogsPanelProps): VNode {
  const name = deployment?.name ?? '';
  const [picked, setPicked] = useState({ name, replica: '' });
  const replica = picked.name === name ? picked.replica : '';
  // The search outlasts this panel, so that it is still there on another page and after a reload.
  const [typedId, setTypedId] = useState(() => recall('sessionStorage', 'requestId') ?? '');
  useLayoutEffect(() => remember('sessionStorage', 'requestId', typedId), [typedId]);
  const requestId = typedId.trim();
  // A request passes through several deployments, so its id widens the view to the whole cluster.
  const filter: Record<string, string> = requestId
    ? { requestId }
    : { application, deployment: name, replica };
  const lines = useLogs(filter);
  // A replica that has died is still in the lines, and its last words are worth picking out.
  const replicas = new Set([
    replica,
    ...(deployment?.replicas.map(({ id }) => id) ?? []),
    ...(lines?.map(({ record }) => record.replica ?? '') ?? []),
  ]);
  replicas.delete('');

  const filters = (
    <div class="row">
      <select
        aria-label="Replica"
        value={replica}
        disabled={requestId !== ''}
        onChange={(event) => setPicked({ name, replica: event.currentTarget.value })}
      >
        <option value="">All replicas</option>
        {[...replicas].sort().map((id) => (
          <option key={id}>{id}</option>
        ))}
      </select>
      <input
        type="search"
        aria-label="Request id"
        placeholder="Request id"
        value={typedId}
        onInput={(event) => setTypedId(event.currentTarget.value)}
      />
    </div>
  );
  return (
    <Card title="Logs" kind="logs" aside={filters}>
      {lines?.length === 0 && <p class="empty">{whyEmpty(requestId, replica)}</p>}
      <LogLines key={JSON.stringify(filter)} lines={lines} onRequestId={setTypedId} />
    </Card>
  );
}

function whyEmpty(requestId: string, replica: string): string {
  if (requestId) return 'No line has that id. Give a whole id, or exactly its first 8 characters.';
  if (replica) return 'No recent line is from that replica.';
  return 'Nothing logged yet. console.log and context().log both show here.';
}

interface LogLinesProps {
  lines: LogLine[] | undefined;
  onRequestId(requestId: string): void;
}

/** Follows the end, and stands still while the reader has scrolled away from it. */
function LogLines({ lines, onRequestId }: LogLinesProps): VNode {
  const view = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<LogLine[]>();
  const lastTop = useRef(0);
  const shown = held ?? lines;
  useLayoutEffect(() => {
    if (!held) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [shown, held]);
  const rows = useMemo(
    () =>
      shown?.map((line) => (
        <LogRow key={line.key} record={line.record} onRequestId={onRequestId} />
      )),
    [shown],
  );

  function onScroll(): void {
    const { scrollHeight, scrollTop, clientHeight } = view.current as HTMLElement;
    if (scrollHeight - scrollTop - clientHeight <= AT_END_PX) setHeld(undefined);
    // A resize also moves the end out of sight, but only the reader scrolls upwards.
    else if (scrollTop < lastTop.current) setHeld(shown);
    lastTop.current = scrollTop;
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and keys need a focus */}
      <div ref={view} tabIndex={0} class="scroll" role="log" aria-live="off" onScroll={onScroll}>
        {rows}
      </div>
      {held && (
        <button type="button" class="resume" onClick={() => setHeld(undefined)}>
          Paused. Jump to the end
        </button>
      )}
    </>
  );
}
