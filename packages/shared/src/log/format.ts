import { stripVTControlCharacters } from 'node:util';
import type { LogLevel, LogRecord } from './record.js';

export const LOG_LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error'];

const COLOR_CODES = { dim: 2, bold: 1, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Color = keyof typeof COLOR_CODES;

const LEVEL_COLORS: Record<LogLevel, Color> = {
  debug: 'dim',
  info: 'green',
  warn: 'yellow',
  error: 'red',
};

export function wantsColor(stream: { isTTY?: boolean }): boolean {
  return stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function paint(text: string, color: Color, enabled: boolean): string {
  return enabled ? `\x1b[${COLOR_CODES[color]}m${text}\x1b[0m` : text;
}

/** Keys and messages may come from clients, who must not get to drive the operator's terminal. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

export function formatLogRecord(record: LogRecord, color: boolean): string {
  const { time, level, message, replica, application, deployment, node, stack, ...rest } = record;
  const fields = Object.entries(replica ? rest : { application, deployment, node, ...rest })
    .filter(([, value]) => value !== undefined)
    .map(
      ([name, value]) =>
        `${name}=${typeof value === 'string' && /^[\w.:/-]+$/.test(value) ? value : JSON.stringify(value)}`,
    );
  const line = [
    paint(new Date(time).toTimeString().slice(0, 8), 'dim', color),
    paint(level.padEnd(5), LEVEL_COLORS[level], color),
    ...(replica ? [paint(replica, 'cyan', color)] : []),
    plainText(message),
    ...(fields.length > 0 ? [paint(plainText(fields.join(' ')), 'dim', color)] : []),
  ].join(' ');
  return stack ? `${line}\n${plainText(String(stack)).replace(/^/gm, '    ')}` : line;
}
