// A role's standard output. Whatever reads it may stop, and must not take the role with it.
import { formatLogRecord, wantsColor } from './format.js';
import { LogOutput } from './log-output.js';
import type { LogRecord } from './record.js';

let output: LogOutput | undefined;

/** Takes one JSON line. It is shown readably on a terminal, and as it is anywhere else. */
export function writeToStandardOutput(line: string): void {
  output ??= new LogOutput(process.stdout, (dropped) => {
    const message = `Dropped ${dropped} log lines: standard output did not take them.`;
    return present(`${JSON.stringify({ level: 'warn', time: Date.now(), message, dropped })}\n`);
  });
  output.write(present(line));
}

/** For status, since the log cannot tell of its own loss while that lasts. */
export function standardOutputFault(): string | undefined {
  if (!output?.isDropping) return undefined;
  return 'Log lines are being dropped: standard output is not being read, or cannot be written.';
}

function present(line: string): string {
  const { stdout } = process;
  if (!stdout.isTTY) return line;
  return `${formatLogRecord(JSON.parse(line) as LogRecord, wantsColor(stdout))}\n`;
}
