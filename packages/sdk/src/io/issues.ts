import type { SchemaIssue } from '../schema.js';

/** Checking stops here, so that a million bad cells cost no more than a few. */
export const MAX_ISSUES = 20;
const MAX_QUOTED_CHARACTERS = 40;

/** Stands in for a value that could not be read. */
export class Refusal {
  constructor(readonly message: string) {}
}

export function refuse(message: string, ...path: PropertyKey[]): { issues: SchemaIssue[] } {
  return { issues: [{ message, path }] };
}

export function expected(wanted: string, value: unknown): string {
  return `Expected ${wanted}, received ${describeValue(value)}`;
}

export function quote(text: string): string {
  const isLong = text.length > MAX_QUOTED_CHARACTERS;
  return JSON.stringify(isLong ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** An array or a typed array. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

/** A property that was sent, so that a field named `constructor` is not found on every object. */
export function own(record: Record<string, unknown>, name: string): unknown {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

function describeValue(value: unknown): string {
  if (value === undefined) return 'nothing';
  if (typeof value === 'string') return `the text ${quote(value)}`;
  if (Object(value) !== value) return String(value);
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (value instanceof Uint8Array) return `${value.length} raw bytes`;
  if (value instanceof Blob) return 'a file';
  return isRecord(value) ? 'an object' : `a ${(value as object).constructor?.name}`;
}
