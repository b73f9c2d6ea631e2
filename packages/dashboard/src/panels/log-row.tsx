import type { LogRecord } from '@troupe/shared/log/record';
import type { VNode } from 'preact';
import { formatClock } from '../format.js';

/** The controller finds a request by this much of its id. */
const SHORT_ID_LENGTH = 8;

interface LogRowProps {
  record: LogRecord;
  onRequestId(requestId: string): void;
}

export function LogRow({ record, onRequestId }: LogRowProps): VNode {
  const { time, level, message, stack, requestId, replica, ...rest } = record;
  const { application, deployment, node, traceId, ...fields } = rest;
  const details = Object.entries(fields).map(
    ([name, value]) => ` ${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return (
    <div class={`line ${level}`}>
      <time>{formatClock(time)}</time>
      <span class="level">{level}</span>
      <span class="clip muted" title={node ? `${replica} on ${node}` : replica}>
        {replica}
      </span>
      <div class="text">
        {message}
        <span class="muted">{details}</span>
        {stack && (
          <details>
            <summary>stack</summary>
            {stack}
          </details>
        )}
      </div>
      {requestId && (
        // Hundreds of tab stops would bury what follows. The filter field does the same by keyboard.
        <button
          type="button"
          aria-label={requestId}
          tabIndex={-1}
          title={`Show only request ${requestId}`}
          onClick={() => onRequestId(requestId)}
        >
          {String(requestId).slice(0, SHORT_ID_LENGTH)}
        </button>
      )}
    </div>
  );
}
