import { useEffect, useState } from 'preact/hooks';
import type { AdminError } from './admin-api.js';

const PERIOD_MS = 1000;

export interface Polled<Value> {
  /** The last good answer. It stays through failures. */
  value?: Value;
  receivedAt?: number;
  error?: AdminError;
}

/**
 * Calls `load` every second while the page is visible, one call at a time, handing it its last
 * result. A new `key` starts afresh, and nothing loaded under another key is ever returned.
 */
export function usePoll<Value>(key: string, load: (last?: Value) => Promise<Value>): Polled<Value> {
  const [state, setState] = useState<Polled<Value> & { key?: string }>({});
  useEffect(() => {
    let polled: Polled<Value> = {};
    let timer: number | undefined;
    let stopped = false;
    async function poll(): Promise<void> {
      if (!document.hidden || polled.value === undefined) {
        try {
          polled = { value: await load(polled.value), receivedAt: Date.now() };
        } catch (error) {
          polled = { ...polled, error: error as AdminError };
        }
        if (stopped) return;
        setState({ ...polled, key });
      }
      timer = setTimeout(poll, PERIOD_MS);
    }
    void poll();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [key]);
  return state.key === key ? state : {};
}
