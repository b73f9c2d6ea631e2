import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import type { HelperNews } from '@troupe/protocol/agent/helper-news';

/** Tells of each process that this thread starts, so that it can be ended when this one has gone. */
export function reportHelpers(tell: (news: HelperNews) => void): void {
  subscribe('child_process', (message) => {
    const { process: child } = message as { process: ChildProcess };
    // Node.js publishes a child just before it starts it.
    queueMicrotask(() => {
      const { pid } = child;
      if (pid === undefined) return;
      tell({ type: 'helper', pid, running: true });
      child.once('exit', () => tell({ type: 'helper', pid, running: false }));
    });
  });
}
