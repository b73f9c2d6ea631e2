import { format } from 'node:util';
import { RECORD_MARK } from '@troupe/protocol/agent/messages';
import { scopeStorage } from '@troupe/sdk/scope';
import { createLogger, type Logger } from '@troupe/shared/log/logger';
import type { LogLevel } from '@troupe/shared/log/record';
import type { WorkScope } from '../calls/work-scope.js';

const CONSOLE_LEVELS = {
  log: 'info',
  info: 'info',
  debug: 'info',
  warn: 'warn',
  error: 'error',
} as const;

type Pipe = { _handle?: { setBlocking?(blocking: boolean): void } };

/** Sends the log, and `console` with the running request's id added, to the agent that reads us. */
export function captureOutput(level: LogLevel): Logger {
  // So last words survive a crash, and a flood of output slows this process and fills no memory.
  for (const pipe of [process.stdout, process.stderr]) (pipe as Pipe)._handle?.setBlocking?.(true);
  const sink = (line: string): void => void process.stdout.write(RECORD_MARK + line);

  // What users print is theirs to silence, so no log level hides it.
  const printed = createLogger('debug', sink);
  for (const [name, consoleLevel] of Object.entries(CONSOLE_LEVELS)) {
    console[name as keyof typeof CONSOLE_LEVELS] = (...args: unknown[]): void => {
      const scope = scopeStorage.getStore() as WorkScope | undefined;
      printed[consoleLevel](format(...args), scope?.logFields);
    };
  }
  return createLogger(level, sink);
}
