import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get } from '../data/admin-api.js';
import { useLoad } from '../data/use-load.js';
import { plural } from '../format.js';
import { Pager } from './pager.js';

const ENOUGH_KEYS = 100;
const MAX_REQUESTS = 20;

interface KeyPage {
  keys: string[];
  cursor?: string;
}

interface KeyListProps {
  path: string;
  refreshes: number;
  chosen: string;
  onChoose(key: string): void;
}

export function KeyList({ path, refreshes, chosen, onChoose }: KeyListProps): VNode {
  // Those that led to this page, since a store can only list forwards.
  const [cursors, setCursors] = useState<string[]>([]);
  const { value, error, loading } = useLoad(JSON.stringify([cursors, refreshes]), () =>
    loadKeys(path, cursors.at(-1)),
  );
  const { keys = [], cursor } = value ?? {};
  const isWhole = cursors.length === 0 && !cursor;
  const count = plural(keys.length, 'key') + (isWhole ? '' : ` on page ${cursors.length + 1}`);
  return (
    <>
      {error && <p class="message bad">{error.message}</p>}
      <select
        size={10}
        aria-label="Keys"
        value={chosen}
        onChange={({ currentTarget }) => onChoose(currentTarget.value)}
      >
        {keys.map((key) => (
          <option key={key} value={key}>
            {key}
          </option>
        ))}
      </select>
      <Pager
        of="keys"
        summary={loading ? 'Loading…' : value ? count : ''}
        onPrevious={cursors.length > 0 ? () => setCursors(cursors.slice(0, -1)) : undefined}
        onNext={cursor && !loading ? () => setCursors([...cursors, cursor]) : undefined}
      />
    </>
  );
}

/** A page from Redis is a slice of all its keys, so it may have few of these, or repeat some. */
async function loadKeys(path: string, from: string | undefined): Promise<KeyPage> {
  const keys = new Set<string>();
  let cursor = from;
  for (let requests = 0; requests < MAX_REQUESTS && keys.size < ENOUGH_KEYS; requests++) {
    const page: KeyPage = await get(`${path}/keys`, { cursor: cursor ?? '' });
    for (const key of page.keys) keys.add(key);
    cursor = page.cursor;
    if (!cursor) break;
  }
  return { keys: [...keys].sort(), cursor };
}
