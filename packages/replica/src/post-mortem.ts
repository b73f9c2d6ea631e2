import type { Logger } from '@troupe/shared/log';
import type { Invocation } from './invocation.js';

/** Set only under `--inspect`. */
export let postMortem: ((error: Error, invocation: Invocation) => void) | undefined;

export async function openInspector(log: Logger): Promise<void> {
  const inspector = await import('node:inspector');
  inspector.open(0, '127.0.0.1');
  log.info('Inspector listening', { url: inspector.url() });
  postMortem = (_error, _invocation) => {
    // biome-ignore lint/suspicious/noDebugger: it pauses only when a debugger is attached
    debugger;
  };
}
