import type { Readable } from 'node:stream';
import { type Allowance, Budget } from '@troupe/shared/log/budget';
import type { LogLevel, LogRecord } from '@troupe/shared/log/record';
import type { Redactor } from '@troupe/shared/log/redactor';
import { FloodGate } from './flood-gate.js';
import { LineSplitter } from './line-splitter.js';
import { type Line, lineToRecord, shorten } from './line-to-record.js';

export interface OutputSource {
  stdout: Readable;
  stderr: Readable;
  exitCode?: number | null;
  signalCode?: string | null;
}

export interface OutputOptions {
  fields: { application: string; deployment: string; replica: string; node: string };
  /** Read for each line, since secrets may be added while the replica runs. */
  readonly redactor: Redactor;
  onRecord(record: LogRecord): void;
}

export interface Output {
  /** The last few lines, for a crash message. Complete once the pipes have closed. */
  lastWords(): string;
}

/** Even dropping a line costs the agent time. Past this it stops reading, and the writer waits. */
const READING: Allowance = { linesPerSecond: 20_000, bytesPerSecond: 4 << 20, burstSeconds: 2 };
/** More than a pipe holds, so that what a dead process left behind is read without a pause. */
const LEFT_BEHIND_BYTES = 1 << 20;
const REMEMBERED_LINES = 60;
const LAST_WORDS_LINES = 5;
const LAST_WORDS_LINE_LENGTH = 300;
/** V8 ends with dozens of these when it aborts. They would hide the line that says why. */
const NATIVE_FRAME = /^\s*\d+: 0x[0-9a-f]+|^-+ Native stack trace -+$/;

/** Turns a replica's output into log records, at a bounded cost whatever the replica writes. */
export function readOutput(child: OutputSource, options: OutputOptions): Output {
  const gate = new FloodGate((line) =>
    options.onRecord({ ...lineToRecord(line, options.redactor), ...options.fields }),
  );
  const budget = new Budget(READING);
  const recent: Line[] = [];
  let bytesSinceExit = 0;

  function read(pipe: Readable, plainLevel: LogLevel): () => void {
    const splitter = new LineSplitter((text) => {
      const line = { text, time: Date.now(), plainLevel };
      if (recent.push(line) > REMEMBERED_LINES) recent.shift();
      gate.offer(line);
    });
    pipe.on('data', (chunk: Buffer) => {
      budget.spend(splitter.push(chunk), chunk.length);
      if ((child.exitCode ?? child.signalCode ?? null) !== null) bytesSinceExit += chunk.length;
      const debtMs = budget.debtMs();
      if (debtMs === 0 || (bytesSinceExit > 0 && bytesSinceExit < LEFT_BEHIND_BYTES)) return;
      pipe.pause();
      setTimeout(() => pipe.resume(), debtMs).unref();
    });
    const finish = (): void => {
      splitter.flush();
      gate.reopen();
    };
    pipe.on('end', finish).on('error', finish);
    return finish;
  }

  const finishers = [read(child.stdout, 'info'), read(child.stderr, 'warn')];
  return {
    lastWords(): string {
      for (const finish of finishers) finish();
      return recent
        .map((line) => lineToRecord(line, options.redactor))
        .filter(({ level, message }) => level !== 'debug' && !NATIVE_FRAME.test(message))
        .slice(-LAST_WORDS_LINES)
        .map(({ message }) => shorten(message, LAST_WORDS_LINE_LENGTH))
        .join('\n');
    },
  };
}
