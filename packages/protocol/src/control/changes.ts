// How plain data is told to a peer that has the version before it. One replica that is replaced
// among 10,000 then costs a few bytes, and not the whole list.

/** Items `from` up to `to` of the earlier list, as they were. */
type Run = [from: number, to: number];

export type Change =
  | { whole: unknown }
  /** Every field, since their order may matter. One that is as it was has only its name. */
  | { fields: [name: string, change?: Change][] }
  /** An item that is no run is a change of the earlier list's item at `of`. */
  | { items: (Run | { of: number; change: Change })[] };

type Fields = Record<string, unknown>;

/** The codec renames a `__proto__` field, so the peer would not find it under that name. */
function hasFields(value: unknown): value is Fields {
  const isPlain = typeof value === 'object' && value?.constructor === Object;
  return isPlain && !Object.hasOwn(value, '__proto__');
}

/**
 * Finds changes between values that are never altered in place, so that a part which is the same
 * object needs no look inside. A part that many peers share is compared once.
 */
export class ChangeFinder {
  readonly #found = new Map<object, { before: unknown; change: Change }>();

  between(before: unknown, after: unknown): Change {
    if (typeof after !== 'object' || after === null) return { whole: after };
    const found = this.#found.get(after);
    if (found && found.before === before) return found.change;
    let change: Change = { whole: after };
    if (Array.isArray(before) && Array.isArray(after)) change = this.#ofList(before, after);
    else if (hasFields(before) && hasFields(after)) change = this.#ofFields(before, after);
    this.#found.set(after, { before, change });
    return change;
  }

  #ofFields(before: Fields, after: Fields): Change {
    const fields = Object.entries(after).map(([name, value]): [string, Change?] => {
      if (!Object.hasOwn(before, name)) return [name, { whole: value }];
      return before[name] === value ? [name] : [name, this.between(before[name], value)];
    });
    return { fields };
  }

  #ofList(before: unknown[], after: unknown[]): Change {
    const places = new Map(before.map((item, place) => [item, place]));
    const items: Extract<Change, { items: unknown }>['items'] = [];
    let expected = 0;
    for (const item of after) {
      const place = places.get(item);
      const last = items.at(-1);
      // A new item is most likely a new version of the one that stood in its place.
      if (place === undefined)
        items.push({ of: expected, change: this.between(before[expected], item) });
      else if (Array.isArray(last) && last[1] === place) last[1]++;
      else items.push([place, place + 1]);
      expected = (place ?? expected) + 1;
    }
    // Where most of a list is new, the wrapping of each item would outweigh what the runs save.
    const isMostlyNew = items.length > after.length / 2 && !after.some(hasFields);
    return isMostlyNew ? { whole: after } : { items };
  }
}

/** Leaves `before` as it is. The result shares the parts that did not change. */
export function applyChange(before: unknown, change: Change): unknown {
  if ('whole' in change) return change.whole;
  if ('items' in change) {
    const list = before as unknown[];
    return change.items.flatMap((item) =>
      Array.isArray(item) ? list.slice(...item) : [applyChange(list[item.of], item.change)],
    );
  }
  const fields = before as Fields;
  return Object.fromEntries(
    change.fields.map(([name, part]) => [
      name,
      part ? applyChange(fields[name], part) : fields[name],
    ]),
  );
}
