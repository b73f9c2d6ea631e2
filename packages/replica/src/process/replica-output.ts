import { RECORD_MARK } from '@troupe/protocol/agent/messages';
import { scopeStorage } from '@troupe/sdk/scope';
import { createLogger, type Logger } from '@troupe/shared/log/logger';
import { formatPrintable, UNPRINTABLE } from '@troupe/shared/log/printable';
import type { LogLevel } from '@troupe/shared/log/record';
import type { WorkScope } from '../calls/work-scope.js';
import { makeSynchronous, writeWhole } from './synchronous-output.js';

const CONSOLE_LEVELS = {
  log: 'info',
  info: 'info',
  debug: 'info',
  warn: 'warn',
  error: 'error',
} as const;

/** These format their arguments themselves, before any method above sees them. */
const FORMATTING_METHODS = ['assert', 'dir', 'dirxml', 'table', 'trace'] as const;

/** Sends the log, and `console` with the running request's id added, to the agent. */
export function captureOutput(level: LogLevel): Logger {
  for (const stream of [process.stdout, process.stderr]) makeSynchronous(stream);
  const sink = (line: string): void =>
    writeWhole(process.stdout.fd, Buffer.from(RECORD_MARK + line));

  // What users print is theirs to silence, so no log level hides it.
  const printed = createLogger('debug', sink);
  for (const [name, consoleLevel] of Object.entries(CONSOLE_LEVELS)) {
    console[name as keyof typeof CONSOLE_LEVELS] = (...args: unknown[]): void => {
      const scope = scopeStorage.getStore() as WorkScope | undefined;
      printed[consoleLevel](formatPrintable(args), scope?.logFields);
    };
  }
  for (const name of FORMATTING_METHODS) {
    const print = console[name] as (...args: unknown[]) => void;
    console[name] = (...args: unknown[]): void => {
      try {
        print(...args);
      } catch {
        console.log(UNPRINTABLE);
      }
    };
  }
  return createLogger(level, sink);
}
