// A role's standard output. Whatever reads it may stop, and must not take the role with it.
import { formatLogRecord, wantsColor } from './format.js';
import { LogOutput } from './log-output.js';
import type { LogRecord } from './record.js';

let output: LogOutput | undefined;

/** Takes `count` JSON lines. They are shown readably on a terminal, and as they are elsewhere. */
export function writeToStandardOutput(lines: string, count = 1): void {
  output ??= new LogOutput(process.stdout, (dropped) => {
    const message = `Dropped ${dropped} log lines: standard output did not take them.`;
    return present(`${JSON.stringify({ level: 'warn', time: Date.now(), message, dropped })}\n`);
  });
  output.write(present(lines), count);
}

/** For status, since the log cannot tell of its own loss while that lasts. */
export function standardOutputFault(): string | undefined {
  if (!output?.isDropping) return undefined;
  return 'Log lines are being dropped: standard output is not being read, or cannot be written.';
}

function present(lines: string): string {
  const { stdout } = process;
  if (!stdout.isTTY) return lines;
  return lines.replace(/[^\n]+/g, (line) =>
    formatLogRecord(JSON.parse(line) as LogRecord, wantsColor(stdout)),
  );
}
