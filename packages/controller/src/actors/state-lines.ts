// An actor's state as text for a person, a page at a time. `troupe actors get` gives all of it.
import { inspect } from 'node:util';
import type { StatePage } from '@troupe/protocol/control/status';

export const LINES_PER_PAGE = 200;
const MAX_STRING_LENGTH = 500;
const MAX_LINE_LENGTH = 1000;
const MAX_INDENTS = 32;
const BRIEFLY = {
  depth: 1,
  breakLength: Number.POSITIVE_INFINITY,
  compact: true,
  maxArrayLength: 32,
  maxStringLength: MAX_STRING_LENGTH,
};

/** A function, since only the lines of one page are ever written out. */
type Text = () => string;

interface Container {
  open: string;
  close: string;
  items: Iterable<[key: unknown, item: unknown]>;
  label(key: unknown): string;
}

export function stateLines(state: unknown, offset: number): Omit<StatePage, 'bytes'> {
  const lines: string[] = [];
  let totalLines = 0;
  // Written out in each of their places, a few shared objects could make any number of lines.
  const lineOf = new Map<unknown, number>();

  function write(depth: number, text: Text): void {
    if (totalLines++ < offset || lines.length === LINES_PER_PAGE) return;
    const line = '  '.repeat(Math.min(depth, MAX_INDENTS)) + text();
    lines.push(line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line);
  }

  function visit(value: unknown, depth: number, prefix: Text): void {
    const first = lineOf.get(value);
    const container = first ? undefined : containerOf(value);
    if (!container) {
      write(depth, () => prefix() + (first ? `(the same as line ${first})` : brief(value)));
      return;
    }
    write(depth, () => prefix() + container.open);
    lineOf.set(value, totalLines);
    for (const [key, item] of container.items) visit(item, depth + 1, () => container.label(key));
    write(depth, () => container.close);
  }

  visit(state, 0, noLabel);
  return { lines, totalLines };
}

/** Undefined for what takes one line, as an empty one does. */
function containerOf(value: unknown): Container | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (Array.isArray(value)) {
    if (value.length === 0) return undefined;
    return { open: '[', close: ']', items: value.entries(), label: noLabel };
  }
  if (value instanceof Map || value instanceof Set) {
    if (value.size === 0) return undefined;
    const [name, label] = value instanceof Map ? ['Map', entryLabel] : ['Set', noLabel];
    return { open: `${name}(${value.size}) {`, close: '}', items: value.entries(), label };
  }
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return undefined;
  const items = Object.entries(value);
  return items.length === 0 ? undefined : { open: '{', close: '}', items, label: fieldLabel };
}

function noLabel(): string {
  return '';
}

function entryLabel(key: unknown): string {
  return `${brief(key)} => `;
}

function fieldLabel(name: unknown): string {
  return `${/^\w{1,100}$/.test(`${name}`) ? name : brief(name)}: `;
}

function brief(value: unknown): string {
  // A stack would take many lines, and be the controller's if the error was stored without one.
  return inspect(value instanceof Error ? `${value}` : value, BRIEFLY);
}
