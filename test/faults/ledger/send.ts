import type { Order } from './workload.js';

/** How long past a deadline the client still waits, so that a late answer is seen to be late. */
const PATIENCE_MS = 10_000;

export interface Outcome {
  /** `ok`, an error's status, `cut` for a stream's error event, `lost` for a broken connection. */
  result: 'ok' | 'cut' | 'lost' | 'hung' | 'unended' | number;
  /** The reply, or a stream's chunks so far. */
  value: unknown;
  error: string;
  /** The `x-request-id` that came back. */
  answeredAs: string | null;
  /** The longest wait for the reply, or for a stream's next chunk. */
  longestWaitMs: number;
}

/** Never rejects. */
export async function send(url: string, order: Order): Promise<Outcome> {
  const { kind, id, deadlineMs } = order;
  const outcome: Outcome = { result: 'ok', value: [], error: '', answeredAs: id, longestWaitMs: 0 };
  const abort = new AbortController();
  const patience = setTimeout(() => abort.abort(), deadlineMs + PATIENCE_MS);
  let heardAt = performance.now();
  const heard = (): void => {
    outcome.longestWaitMs = Math.max(outcome.longestWaitMs, performance.now() - heardAt);
    heardAt = performance.now();
    patience.refresh();
  };
  let text = '';
  try {
    const accept = kind === 'streamed' ? 'text/event-stream' : 'application/json';
    const response = await fetch(`${url}/${kind}`, {
      method: 'POST',
      headers: {
        accept,
        'content-type': 'application/json',
        'x-request-id': id,
        'x-request-timeout-ms': `${deadlineMs}`,
      },
      body: JSON.stringify(order),
      signal: abort.signal,
    });
    outcome.answeredAs = response.headers.get('x-request-id');
    for await (const bytes of response.body ?? []) {
      heard();
      text += Buffer.from(bytes).toString();
    }
    if (!response.ok) Object.assign(outcome, { result: response.status, error: text });
    else if (kind === 'streamed') Object.assign(outcome, readEvents(text));
    else outcome.value = text.startsWith('[') ? JSON.parse(text) : text;
  } catch (error) {
    outcome.result = abort.signal.aborted ? 'hung' : 'lost';
    outcome.error = String((error as Error).cause ?? error);
  }
  heard();
  clearTimeout(patience);
  return outcome;
}

/** The chunks of a stream of server-sent events, and how it ended. */
export function readEvents(text: string): Pick<Outcome, 'result' | 'error'> & { value: unknown[] } {
  const events = text.split('\n\n').filter(Boolean);
  const last = events.at(-1) ?? '';
  const value = events.flatMap((event) =>
    event.startsWith('data:') ? [JSON.parse(event.slice('data:'.length))] : [],
  );
  if (last.startsWith('event: error')) return { result: 'cut', value, error: last };
  return { result: last.startsWith('event: end') ? 'ok' : 'unended', value, error: '' };
}
