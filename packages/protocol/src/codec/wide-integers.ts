// `JSON.parse` rounds integers past 2^53. Where a shape can hold them, the text is parsed a second
// time with long integers as strings, and those places are taken from that exact reading.
import type { IoShape } from '../control/manifest.js';

type Fields = Record<string, unknown>;
type TableShape = Extract<IoShape, { kind: 'table' }>;

export function takesWideIntegers(shape: IoShape): boolean {
  switch (shape.kind) {
    case 'tensor':
      return !shape.type || isWide(shape.type);
    case 'table':
      return !shape.columns || Object.values(shape.columns).includes('integer');
    case 'fields':
      return Object.values(shape.fields).some(takesWideIntegers);
    default:
      return false;
  }
}

/** Changes `value` in place. `exact` is the same text, from `parseJson` with that option. */
export function withWideIntegers(value: unknown, exact: unknown, shape: IoShape): unknown {
  // A 64-bit tensor takes its digits as strings.
  if (shape.kind === 'tensor') {
    return isWide(shape.type ?? (value as Fields | null)?.type) ? exact : value;
  }
  if (shape.kind === 'table') return inTable(value, exact, shape);
  if (shape.kind !== 'fields') return value;
  return mend(value, exact, Object.keys(shape.fields), (field, exactField, name) =>
    withWideIntegers(field, exactField, shape.fields[name] as IoShape),
  );
}

function isWide(type: unknown): boolean {
  return type === 'int64' || type === 'uint64';
}

function inTable(table: unknown, exact: unknown, { columns }: TableShape): unknown {
  if (!columns) return withBigInts(table, exact);
  const names = Object.keys(columns).filter((name) => columns[name] === 'integer');
  if (!Array.isArray(table)) return mend(table, exact, names, withBigInts);
  return table.map((row, at) => mend(row, (exact as unknown[])[at], names, withBigInts));
}

/** Past 64 bits, digits are taken for a float: that is how JavaScript writes 1e20. */
function withBigInts(value: unknown, exact: unknown): unknown {
  if (typeof value === 'object' && value)
    return mend(value, exact, Object.keys(value), withBigInts);
  const isRounded = typeof value === 'number' && !Number.isSafeInteger(value);
  return isRounded && typeof exact === 'string' && Math.abs(value) <= 2 ** 64
    ? BigInt(exact)
    : value;
}

function mend(
  value: unknown,
  exact: unknown,
  names: readonly string[],
  change: (field: unknown, exactField: unknown, name: string) => unknown,
): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Fields;
  for (const name of names) {
    if (!Object.hasOwn(fields, name)) continue;
    fields[name] = change(fields[name], (exact as Fields)[name], name);
  }
  return fields;
}
