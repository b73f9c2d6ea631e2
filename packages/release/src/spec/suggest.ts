import levenshtein from 'damerau-levenshtein';

const MAX_COMPARED_LENGTH = 64;
const MIN_PART_LENGTH = 3;

/** Makes `route_prefix` and `routePrefix` alike. */
export function foldName(name: string): string {
  return name
    .slice(0, MAX_COMPARED_LENGTH)
    .toLowerCase()
    .replace(/[_\s-]/g, '');
}

/** The known name nearest to `typed`, if the two differ by a slip or one contains the other. */
export function closestName(typed: string, known: readonly string[]): string | undefined {
  const word = foldName(typed);
  const isNear = (name: string, distance: number): boolean =>
    distance <= Math.max(1, Math.floor(name.length / 4)) ||
    (Math.min(name.length, word.length) >= MIN_PART_LENGTH &&
      (name.includes(word) || word.includes(name)));
  return known
    .map((name) => ({ name, distance: levenshtein(word, foldName(name)).steps }))
    .filter(({ name, distance }) => isNear(foldName(name), distance))
    .sort((a, b) => a.distance - b.distance)[0]?.name;
}

/** A sentence that offers the closest name, if there is one, and lists them all. */
export function offerNames(typed: string, known: readonly string[], plural: string): string {
  const closest = closestName(typed, known);
  const list = known.length > 0 ? `The ${plural} are: ${known.join(', ')}.` : 'There are none.';
  return closest ? `Did you mean "${closest}"? ${list}` : list;
}
