// Printing a value runs its getters, its `toJSON` and its proxy traps, any of which may throw.
import { format } from 'node:util';

export const UNPRINTABLE = '[a value that cannot be printed]';

/** `util.format`, with a placeholder for each argument that throws. */
export function formatPrintable(args: readonly unknown[]): string {
  return attempt(
    () => format(...args),
    () => (args.length === 1 ? UNPRINTABLE : args.map((arg) => formatPrintable([arg])).join(' ')),
  );
}

/** A copy that holds only JSON, with a placeholder for each field that has no JSON form. */
export function printableFields(fields: Record<string, unknown> = {}): Record<string, unknown> {
  const copyOf = (name: string): unknown =>
    attempt(
      () => JSON.parse(JSON.stringify([fields[name]]))[0] ?? undefined,
      () => UNPRINTABLE,
    );
  return attempt(
    () => Object.fromEntries(Object.keys(fields).map((name) => [name, copyOf(name)])),
    () => ({ fields: UNPRINTABLE }),
  );
}

function attempt<Result>(work: () => Result, otherwise: () => Result): Result {
  try {
    return work();
  } catch {
    return otherwise();
  }
}
