// What an actor's state has beyond its values: which places hold the same object, and which objects
// have no prototype. Both go in a table of paths on the root's tag. Each place is still written out
// in full, and Troupe 0.1 ignores a tag's other fields, so it reads such a record as it always did.
import { type Identities, TAG, tagged } from './forms.js';

type Step = string | number;
/** The steps from the root form to a form within it. */
type Path = Step[];
type Holder = Record<Step, unknown>;

interface Table {
  /** For each object that is in several places, the paths of them all. */
  same?: Path[][];
  /** The objects that have no prototype. */
  bare?: Path[];
}

/** True if the form alone would not give the same state back. */
export function needsTable({ repeats, bare }: Identities): boolean {
  return repeats || bare.size > 0;
}

export function addTable(form: object, identities: Identities): object {
  const root = Array.isArray(form)
    ? tagged('Array', form)
    : TAG in form
      ? form
      : tagged('Object', Object.entries(form));
  const places = new Map<object, Path[]>();
  collectPlaces(root, [], places);

  const same = [...places.values()].filter((paths) => paths.length > 1);
  const bare = [...identities.bare].flatMap((inner) =>
    inner === form ? [[]] : (places.get(inner)?.slice(0, 1) ?? []),
  );
  return { ...root, ...(same.length > 0 && { same }), ...(bare.length > 0 && { bare }) };
}

function collectPlaces(form: unknown, path: Path, places: Map<object, Path[]>): void {
  if (typeof form !== 'object' || form === null || ArrayBuffer.isView(form)) return;
  const known = places.get(form);
  if (known) return void known.push(path);
  places.set(form, [path]);
  for (const [step, inner] of Array.isArray(form) ? form.entries() : Object.entries(form)) {
    if (typeof inner === 'object') collectPlaces(inner, [...path, step], places);
  }
}

/**
 * Acts on the root's table, if it has one: the places of each object get one form, in place.
 * Gives the forms of the objects that have no prototype.
 */
export function applyTable(root: unknown): Set<object> | undefined {
  if (typeof root !== 'object' || root === null || !(TAG in root)) return undefined;
  const { same, bare } = root as Table;
  if (!same && !bare) return undefined;
  for (const [first = [], ...others] of same ?? []) {
    const form = formAt(root, first);
    for (const path of others) {
      if (formAt(root, path) === root) throw new Error('the root is in two places.');
      formAt(root, path.slice(0, -1))[path.at(-1) as Step] = form;
    }
  }
  return new Set(bare?.map((path) => formAt(root, path)));
}

/** Follows only a form's own fields, so that a damaged path cannot lead to a prototype. */
function formAt(root: object, path: Path): Holder {
  let form = root as Holder;
  for (const step of path) {
    const inner = Object.hasOwn(form, step) ? form[step] : undefined;
    if (typeof inner !== 'object' || inner === null) throw new Error('a path leads to no object.');
    form = inner as Holder;
  }
  return form;
}
