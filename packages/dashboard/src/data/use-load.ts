import { useEffect, useState } from 'preact/hooks';
import type { AdminError } from './admin-api.js';

export interface Loaded<Value> {
  value?: Value;
  error?: AdminError;
  /** What is shown is still the result for an earlier key, so that nothing jumps or loses focus. */
  loading: boolean;
}

/** Calls `load` once for each `key`, for what costs too much to ask for every second. */
export function useLoad<Value>(key: string, load: () => Promise<Value>): Loaded<Value> {
  const [state, setState] = useState<Omit<Loaded<Value>, 'loading'> & { key?: string }>({});
  useEffect(() => {
    let wanted = true;
    load().then(
      (value) => wanted && setState({ key, value }),
      (error) => wanted && setState({ key, error }),
    );
    return () => {
      wanted = false;
    };
  }, [key]);
  return { ...state, loading: state.key !== key };
}
