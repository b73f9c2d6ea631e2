import type { StatePage } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get } from '../data/admin-api.js';
import { useLoad } from '../data/use-load.js';
import { formatClock, plural } from '../format.js';
import { Pager } from './pager.js';

interface StateViewProps {
  path: string;
  actorKey: string;
  refreshes: number;
}

export function StateView({ path, actorKey, refreshes }: StateViewProps): VNode {
  const [offsets, setOffsets] = useState<number[]>([]);
  const { value, error, loading } = useLoad(JSON.stringify([offsets, refreshes]), async () => {
    const offset = offsets.at(-1) ?? 0;
    const page = await get<StatePage>(`${path}/state`, { key: actorKey, offset: `${offset}` });
    return { ...page, offset, readAt: Date.now() };
  });
  if (error)
    return (
      <p class={`message ${error.status === 404 ? 'idle' : 'bad'}`} role="status">
        {error.message}
      </p>
    );
  if (!value) return <p class="empty">Loading…</p>;

  const { lines, totalLines, bytes, offset, readAt } = value;
  const end = offset + lines.length;
  const range = lines.length > 0 ? `Lines ${offset + 1}–${end}` : 'No more lines';
  const total = totalLines.toLocaleString('en');
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and keys need a focus */}
      <ol key={offset} class="scroll" aria-label="State" tabIndex={0} start={offset + 1}>
        {lines.map((line, at) => (
          <li key={at}>{line}</li>
        ))}
      </ol>
      <Pager
        of="lines"
        summary={`${range} of ${total} · ${plural(bytes, 'byte')} · read at ${formatClock(readAt)}`}
        onPrevious={offsets.length > 0 ? () => setOffsets(offsets.slice(0, -1)) : undefined}
        onNext={end < totalLines && !loading ? () => setOffsets([...offsets, end]) : undefined}
      />
    </>
  );
}
