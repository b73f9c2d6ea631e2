import { pino } from 'pino';
import { printableFields, UNPRINTABLE } from './printable.js';
import type { LogLevel } from './record.js';
import { writeToStandardOutput } from './standard-output.js';

export type LogFields = Record<string, unknown>;

export interface Logger extends Record<LogLevel, (message: string, fields?: LogFields) => void> {
  readonly level: LogLevel;
  child(fields: LogFields): Logger;
}

/** Takes one JSON line at a time. */
export type LogSink = (line: string) => void;

/** Readable on a terminal, and JSON lines otherwise. */
export function standardOutputSink(): LogSink {
  return writeToStandardOutput;
}

/** No call of the logger throws, whatever it is given: user code logs through it too. */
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
      if (!root.isLevelEnabled(name)) return;
      try {
        root[name]({ ...bound, ...fields }, '%s', message);
      } catch {
        const text = typeof message === 'string' ? message : UNPRINTABLE;
        root[name]({ ...printableFields(bound), ...printableFields(fields) }, '%s', text);
      }
    };
    return {
      level,
      debug: at('debug'),
      info: at('info'),
      warn: at('warn'),
      error: at('error'),
      child(fields) {
        try {
          return withFields({ ...bound, ...fields });
        } catch {
          return withFields({ ...bound, ...printableFields(fields) });
        }
      },
    };
  };
  return withFields({});
}

/** Hides the user name and password of each URL in a text. */
export function redactUrls(text: string): string {
  return text.replace(/([a-z][a-z0-9+.-]*:\/\/)[^\s,]*@/gi, '$1***@');
}
