import { RECORD_MARK } from '@troupe/protocol/agent/messages';
import type { LogLevel, LogRecord } from '@troupe/shared/log/record';
import type { Redactor } from '@troupe/shared/log/redactor';
import { MAX_LINE_LENGTH } from './line-splitter.js';

/** A line as it was read. Parsing waits until the line is known to be kept. */
export interface Line {
  text: string;
  time: number;
  /** The level that plain text gets on the pipe it came from. */
  plainLevel: LogLevel;
}

/** For each of the message, the stack, and the other fields together. */
const MAX_PART_LENGTH = 16 * 1024;
const MAX_ID_LENGTH = 128;
const IDS = ['requestId', 'traceId'] as const;
/** The logger writes these first. A user's field of the same name comes later, and loses. */
const HEAD = /^.\{"level":"(debug|info|warn|error)"(?:,"time":(\d{1,15})\b)?/;

export function levelOf({ text, plainLevel }: Line): LogLevel {
  return (headOf(text)?.[1] as LogLevel | undefined) ?? plainLevel;
}

export function lineToRecord(line: Line, redactor: Redactor): LogRecord {
  const head = headOf(line.text);
  const cut = line.text.length >= MAX_LINE_LENGTH;
  const parsed = head ? (parseWhole(line.text) ?? parseCut(line.text)) : undefined;
  const { message, stack, level, time, requestId, traceId, ...fields } = parsed ?? {
    message: line.text.replace(RECORD_MARK, '').trimEnd(),
  };
  const text = typeof message === 'string' ? message : '';
  const record: LogRecord = {
    time: head?.[2] ? Number(head[2]) : line.time,
    level: levelOf(line),
    message: shorten(cut ? redactor.cutText(text) : redactor.text(text), MAX_PART_LENGTH),
    ...boundFields(redactor.value(fields) as object),
  };
  if (typeof stack === 'string') record.stack = shorten(redactor.text(stack), MAX_PART_LENGTH);
  for (const name of IDS) {
    const id = parsed?.[name];
    if (typeof id === 'string') record[name] = id.slice(0, MAX_ID_LENGTH);
  }
  return record;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}… [cut]` : text;
}

function headOf(text: string): RegExpExecArray | null {
  return text.startsWith(RECORD_MARK) ? HEAD.exec(text) : null;
}

function parseWhole(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text.slice(RECORD_MARK.length));
  } catch {
    return undefined;
  }
}

/** The message comes last, so a record that was cut short usually lacks only its closing marks. */
function parseCut(text: string): Record<string, unknown> | undefined {
  const longestEscape = '\\u0000'.length;
  for (let dropped = 0; dropped < longestEscape; dropped++) {
    const parsed = parseWhole(`${text.slice(0, text.length - dropped)}"}`);
    if (parsed) return typeof parsed.message === 'string' ? parsed : undefined;
  }
  return undefined;
}

function boundFields(fields: object): object {
  let room = MAX_PART_LENGTH;
  const kept: [string, unknown][] = [];
  let omitted = 0;
  for (const entry of Object.entries(fields)) {
    const { length } = JSON.stringify(entry);
    if (length > room) omitted++;
    else {
      room -= length;
      kept.push(entry);
    }
  }
  return { ...Object.fromEntries(kept), ...(omitted > 0 && { omittedFields: omitted }) };
}
