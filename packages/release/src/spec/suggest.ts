/** Edits that turn one text into the other: an insertion, a deletion, a change or a swap. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const change = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swap = swapped ? at(i - 2, j - 2) + 1 : change;
      row.push(Math.min(change, swap, at(i - 1, j) + 1, at(i, j - 1) + 1));
    }
  }
  return at(a.length, b.length);
}

const MAX_COMPARED_LENGTH = 64;
const MIN_PART_LENGTH = 3;

/** Makes `route_prefix` and `routePrefix` alike. */
export function foldName(name: string): string {
  return name
    .slice(0, MAX_COMPARED_LENGTH)
    .toLowerCase()
    .replace(/[_\s-]/g, '');
}

/** The known name that `typed` is a slip for, or a part of, or that is a part of it. */
export function closestName(typed: string, known: readonly string[]): string | undefined {
  const word = foldName(typed);
  const isNear = (name: string, distance: number): boolean =>
    distance <= Math.max(1, Math.floor(name.length / 4)) ||
    (Math.min(name.length, word.length) >= MIN_PART_LENGTH &&
      (name.includes(word) || word.includes(name)));
  return known
    .map((name) => ({ name, distance: editDistance(word, foldName(name)) }))
    .filter(({ name, distance }) => isNear(foldName(name), distance))
    .sort((a, b) => a.distance - b.distance)[0]?.name;
}

/** A sentence that offers the closest name, if there is one, and lists them all. */
export function offerNames(typed: string, known: readonly string[], plural: string): string {
  const closest = closestName(typed, known);
  const list = known.length > 0 ? `The ${plural} are: ${known.join(', ')}.` : 'There are none.';
  return closest ? `Did you mean "${closest}"? ${list}` : list;
}
