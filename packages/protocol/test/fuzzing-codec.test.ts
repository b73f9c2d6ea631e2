import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decodeState, encodeState } from '../src/codec/actor-state.js';
import { decodeValue, encodeValue, packPlain } from '../src/codec/codec.js';

const RUNS = { seed: 11, numRuns: 1000 };
const key = fc.constantFrom('a', 'b', '0', 'value', 'same', '\0', '__proto__', 'constructor');
const leaf = fc.oneof(
  fc.double(),
  fc.string(),
  fc.bigInt(),
  fc.date({ noInvalidDate: true }),
  fc.float32Array({ maxLength: 3 }),
  fc.constantFrom(null, undefined),
);

const MAKERS: ((entries: [string, unknown][]) => object)[] = [
  (entries) => entries.map(([, value]) => value),
  (entries) => Object.fromEntries(entries),
  (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null),
  (entries) => new Set(entries.map(([, value]) => value)),
  (entries) => new Map(entries.map(([name, value], at) => (at ? [name, value] : [value, name]))),
];

/** Each object is made of earlier ones, so that many are in several places. */
const graph = fc
  .tuple(
    fc.array(leaf, { minLength: 1, maxLength: 3 }),
    fc.array(
      fc.tuple(fc.constantFrom(...MAKERS), fc.array(fc.tuple(key, fc.nat()), { maxLength: 3 })),
      {
        maxLength: 7,
      },
    ),
  )
  .map(([leaves, steps]) => {
    const made: unknown[] = [...leaves];
    for (const [make, parts] of steps) {
      made.push(make(parts.map(([name, pick]) => [name, made[pick % made.length]])));
    }
    return made.at(-1);
  });

/** For each place in turn, the number of the object in it. */
function identitiesOf(value: unknown, numbers = new Map<object, number>()): number[] {
  if (typeof value !== 'object' || value === null) return [];
  if (!numbers.has(value)) numbers.set(value, numbers.size);
  const inside =
    value instanceof Map || value instanceof Set
      ? [...value.entries()].flat()
      : Object.values(value);
  return [numbers.get(value), ...inside.flatMap((inner) => identitiesOf(inner, numbers))];
}

const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });

function damaged(bytes: Uint8Array, changes: [number, number][]): Buffer {
  const copy = Buffer.from(bytes);
  for (const [at, byte] of changes) copy[at % copy.length] = byte;
  return copy;
}

describe('fuzzing the codec', () => {
  const builtIns = [Object.prototype, Array.prototype, Object];
  const namesOfBuiltIns = () => builtIns.map((each) => Reflect.ownKeys(each));
  const untouched = namesOfBuiltIns();
  afterEach(() => assert.deepEqual(namesOfBuiltIns(), untouched));

  it('gives any state back with its values and identities, and then the same record', () => {
    const property = fc.property(graph, (state) => {
      const record = encodeState(state) as Buffer;
      const reloaded = decodeState(record);
      assert.deepEqual(reloaded, state);
      assert.deepEqual(identitiesOf(reloaded), identitiesOf(state));
      assert.deepEqual(encodeState(reloaded), record);
    });
    fc.assert(property, RUNS);
  });

  it('refuses any record that is cut short', () => {
    const property = fc.property(graph, fc.nat(), (state, at) => {
      const record = encodeState(state) as Buffer;
      assert.throws(() => decodeState(record.subarray(0, at % record.length)), /left as it is/);
    });
    fc.assert(property, RUNS);
  });

  it('reads or refuses damaged bytes, and reads the next value rightly', () => {
    const property = fc.property(graph, damage, (value, changes) => {
      const record = Buffer.from(encodeState(value) as Buffer);
      try {
        decodeState(damaged(record, changes));
      } catch (error) {
        assert.match(error.message, /left as it is/);
      }
      try {
        decodeValue(damaged(encodeValue(value) as Uint8Array, changes));
      } catch (error) {
        assert.ok(error instanceof Error);
      }
      assert.deepEqual(decodeState(record), value);
    });
    fc.assert(property, RUNS);
  });

  it('lets no table of paths reach beyond the state', () => {
    const path = fc.array(fc.constantFrom('value', 0, 1, '__proto__', 'constructor', 'prototype'), {
      maxLength: 4,
    });
    const property = fc.property(fc.array(fc.array(path)), fc.array(path), (same, bare) => {
      const root = { '\0': 'Object', value: [['a', {}]], same, bare };
      try {
        decodeState(Buffer.concat([Buffer.of(1), packPlain([2, root])]));
      } catch (error) {
        assert.match(error.message, /damaged/);
      }
      assert.equal(Object.getPrototypeOf(Array.prototype), Object.prototype);
    });
    fc.assert(property, { ...RUNS, numRuns: 300 });
  });
});
