import { pino } from 'pino';
import { formatLogRecord, wantsColor } from './format.js';
import type { LogLevel, LogRecord } from './record.js';

export type LogFields = Record<string, unknown>;

export interface Logger extends Record<LogLevel, (message: string, fields?: LogFields) => void> {
  readonly level: LogLevel;
  child(fields: LogFields): Logger;
}

/** Takes one JSON line at a time. */
export type LogSink = (line: string) => void;

/** Readable on a terminal, and JSON lines otherwise. */
export function standardOutputSink(): LogSink {
  const { stdout } = process;
  if (!stdout.isTTY) return (line) => void stdout.write(line);
  const color = wantsColor(stdout);
  return (line) => void stdout.write(`${formatLogRecord(JSON.parse(line) as LogRecord, color)}\n`);
}

export function createLogger(level: LogLevel, sink: LogSink = standardOutputSink()): Logger {
  const root = pino(
    {
      level,
      base: null,
      messageKey: 'message',
      formatters: { level: (label) => ({ level: label }) },
      serializers: { error: pino.stdSerializers.err, err: pino.stdSerializers.err },
    },
    { write: sink },
  );
  const withFields = (bound: LogFields): Logger => {
    const at = (name: LogLevel) => (message: string, fields?: LogFields) => {
      if (root.isLevelEnabled(name)) root[name]({ ...bound, ...fields }, '%s', message);
    };
    return {
      level,
      debug: at('debug'),
      info: at('info'),
      warn: at('warn'),
      error: at('error'),
      child: (fields) => withFields({ ...bound, ...fields }),
    };
  };
  return withFields({});
}

/** Hides the user name and password of each URL in a text. */
export function redactUrls(text: string): string {
  return text.replace(/([a-z][a-z0-9+.-]*:\/\/)[^\s,]*@/gi, '$1***@');
}
