import type { Path } from './problems.js';

const MAX_DEPTH = 64;

function kindOf(value: unknown): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (value === undefined) return 'undefined';
  if (typeof value !== 'object') return `a ${typeof value}`;
  const prototype = Object.getPrototypeOf(value);
  if (Array.isArray(value) || prototype === null || prototype === Object.prototype)
    return undefined;
  return `an instance of ${prototype.constructor?.name || 'a class'}`;
}

/** The first part of a value that JSON would lose or change. */
export function findNonJson(
  value: unknown,
  path: Path = [],
  parents: readonly unknown[] = [],
): { path: Path; kind: string } | undefined {
  const kind = kindOf(value);
  if (kind) return { path, kind };
  if (typeof value !== 'object' || value === null) return undefined;
  if (parents.includes(value)) return { path, kind: 'a cycle' };
  if (path.length >= MAX_DEPTH) return { path: [], kind: `nested over ${MAX_DEPTH} deep` };
  // An undefined field is simply absent, but in a list it would turn into null.
  const entries = Array.isArray(value)
    ? value.entries()
    : Object.entries(value).filter(([, field]) => field !== undefined);
  const within = [...parents, value];
  for (const [key, child] of entries) {
    const found = findNonJson(child, [...path, key], within);
    if (found) return found;
  }
  return undefined;
}
