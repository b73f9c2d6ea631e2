// Reads what state-to-json.ts writes, after a person may have edited it. Nothing is guessed.
import { isDeepStrictEqual } from 'node:util';
import { describePath, type Fields, MAX_DEPTH } from '@troupe/protocol/codec/forms';
import { type Path, TYPE } from './state-to-json.js';
import { isFields, readTyped } from './typed-values.js';

/** A typed value takes more steps in JSON than in the state, but never three times as many. */
const MAX_STEPS = 3 * MAX_DEPTH;

const placeOf = (path: Path): string => `state${describePath(path)}`;

/** Throws an error that names the place, for what is not a state. */
export function stateFromJson({ state, same = [], bare = [] }: Fields): unknown {
  const originals = findOriginals(state, same);
  const bareNodes = new Set(pathsIn(bare, 'bare').map((path) => nodeAt(state, path, 'bare')));
  const values = new Map<object, unknown>();
  const path: Path = [];

  function read(json: unknown, ...steps: Path): unknown {
    if (typeof json !== 'object' || json === null) return json;
    const node = originals.get(json) ?? json;
    if (values.has(node)) return values.get(node);
    if (path.push(...steps) > MAX_STEPS) throw new Error(`It is nested over ${MAX_DEPTH} deep.`);
    const value = readObject(node);
    if (bareNodes.has(node)) {
      if (Object.getPrototypeOf(value ?? 0) !== Object.prototype) {
        throw new Error(`"bare" lists ${placeOf(path)}, which is not a plain object.`);
      }
      Object.setPrototypeOf(value, null);
    }
    path.length -= steps.length;
    values.set(node, value);
    return value;
  }

  function readFields(fields: object, ...steps: Path): Fields {
    const entries = Object.entries(fields);
    return Object.fromEntries(entries.map(([key, item]) => [key, read(item, ...steps, key)]));
  }

  function readObject(node: object): unknown {
    if (Array.isArray(node)) return node.map((item, index) => read(item, index));
    if (!Object.hasOwn(node, TYPE)) return readFields(node);
    return readTyped(node as Fields, {
      items: (items) => items.map((item, index) => read(item, 'value', index)),
      fields: (fields) => readFields(fields, 'value'),
      refuse: (problem) => new Error(`At ${placeOf(path)}: ${problem}.`),
    });
  }

  return read(state);
}

/** For each later place of an object that is in several, the JSON in its first place. */
function findOriginals(state: unknown, same: unknown): Map<object, object> {
  if (!Array.isArray(same)) throw new Error('"same" must hold lists of paths.');
  const originals = new Map<object, object>();
  for (const group of same) {
    const [first = [], ...others] = pathsIn(group, 'same');
    const original = nodeAt(state, first, 'same');
    for (const other of others) {
      const node = nodeAt(state, other, 'same');
      if (originals.has(node)) throw new Error(`"same" lists ${placeOf(other)} twice.`);
      if (!isDeepStrictEqual(node, original)) {
        throw new Error(
          `"same" says that ${placeOf(first)} and ${placeOf(other)} are one object, but they ` +
            'differ. Change both, or remove them from "same".',
        );
      }
      originals.set(node, original);
    }
  }
  return originals;
}

function pathsIn(list: unknown, table: string): Path[] {
  if (Array.isArray(list) && list.every(Array.isArray)) return list;
  throw new Error(`"${table}" must hold paths, such as ["items", 0].`);
}

function nodeAt(state: unknown, path: Path, table: string): object {
  const isNode = (json: unknown): json is Fields => isFields(json) || Array.isArray(json);
  let node = state;
  for (const step of path) node = isNode(node) && Object.hasOwn(node, step) && node[step];
  if (isNode(node)) return node;
  throw new Error(`"${table}" lists ${placeOf(path)}, where there is no object.`);
}
