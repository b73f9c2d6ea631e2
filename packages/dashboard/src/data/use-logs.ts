import type { LogPage } from '@troupe/protocol/control/status';
import type { LogRecord } from '@troupe/shared/log/record';
import { get } from './admin-api.js';
import { usePoll } from './use-poll.js';

const SHOWN_LINES = 300;

export interface LogLine {
  key: number;
  record: LogRecord;
}

interface Tail {
  lines: LogLine[];
  cursor: string;
}

let nextKey = 0;

/** The newest lines that match. It skips ahead of a flood, rather than fall ever further behind. */
export function useLogs(filter: Record<string, string>): LogLine[] | undefined {
  async function load(last?: Tail): Promise<Tail> {
    const query = { ...filter, limit: `${SHOWN_LINES}`, after: last?.cursor ?? '' };
    const { records, cursor } = await get<LogPage>('logs', query);
    if (last && records.length === SHOWN_LINES) return load();
    if (last && records.length === 0) return { ...last, cursor };
    const added = records.map((record) => ({ key: nextKey++, record }));
    return { lines: [...(last?.lines ?? []), ...added].slice(-SHOWN_LINES), cursor };
  }
  return usePoll(JSON.stringify(filter), load).value?.lines;
}
