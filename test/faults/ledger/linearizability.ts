// Checks one actor's history against a journal that takes one call at a time. It walks the history
// in time order, and keeps every state that some legal order of the calls so far could have reached.

export interface Operation {
  start: number;
  end: number;
  /** The id that it adds to the journal. A read has none. */
  appends: string | undefined;
  /** The journal as the call left it. Undefined if the caller never learned what happened. */
  saw: readonly string[] | undefined;
}

interface Possibility {
  journal: readonly string[];
  /** The calls that are still open, and have taken effect already. */
  applied: readonly number[];
}

/** The first call that no order can explain, or undefined if the history is linearizable. */
export function findUnexplained(
  history: readonly Operation[],
  journalLength: number,
): Operation | undefined {
  const operations = boundIndeterminate(history);
  const events = operations
    .flatMap(({ start, end }, index) => [
      { time: start, index, ends: false },
      { time: end, index, ends: true },
    ])
    .sort((a, b) => a.time - b.time || Number(a.ends) - Number(b.ends));

  const open = new Set<number>();
  const apply = ({ journal, applied }: Possibility, index: number): Possibility[] => {
    const { appends, saw } = operations[index]!;
    const after = appends === undefined ? journal : [...journal, appends].slice(-journalLength);
    if (applied.includes(index) || (saw && String(saw) !== String(after))) return [];
    return [{ journal: after, applied: [...applied, index].sort((a, b) => a - b) }];
  };

  let possible: Possibility[] = [{ journal: [], applied: [] }];
  for (const { index, ends } of events) {
    open.add(index);
    if (!ends) continue;
    // A Map's iterator also visits what is added meanwhile, which makes this a breadth-first search.
    const reached = new Map(possible.map((one) => [JSON.stringify(one), one]));
    for (const one of reached.values()) {
      if (one.applied.includes(index)) continue;
      for (const next of [...open].flatMap((other) => apply(one, other))) {
        reached.set(JSON.stringify(next), next);
      }
    }
    open.delete(index);
    possible = [...reached.values()]
      .filter(({ applied }) => applied.includes(index))
      .map(({ journal, applied }) => ({ journal, applied: applied.filter((at) => at !== index) }));
    if (possible.length === 0) return operations[index];
  }
  return undefined;
}

/**
 * A call with no known outcome may take effect at any later time, or never. One that nobody saw is
 * left out, and one that was seen took effect before the first call that saw it ended.
 */
function boundIndeterminate(history: readonly Operation[]): Operation[] {
  const firstSeen = new Map<string | undefined, number>();
  for (const { saw = [], end } of history) {
    for (const id of saw) firstSeen.set(id, Math.min(end, firstSeen.get(id) ?? end));
  }
  return history.flatMap((operation) => {
    if (operation.saw) return [operation];
    const end = firstSeen.get(operation.appends);
    return end === undefined || end < operation.start ? [] : [{ ...operation, end }];
  });
}
