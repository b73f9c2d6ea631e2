import assert from 'node:assert/strict';
import fc from 'fast-check';
import { packPlain, unpackPlain } from '../src/codec/codec.js';
import { applyChange, type Change, ChangeFinder } from '../src/control/changes.js';

const sent = (value: unknown) => unpackPlain(packPlain(value));
const changeOf = (before: unknown, after: unknown) => new ChangeFinder().between(before, after);

/** From few names and values, so that two of them have much in common. */
const { data } = fc.letrec((tie) => ({
  data: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('a', 'b', 'c', 1, 2, null, undefined, true),
    fc.array(tie('data'), { maxLength: 6 }),
    fc
      .array(fc.tuple(fc.constantFrom('x', 'y', 'constructor', '__proto__'), tie('data')))
      .map(Object.fromEntries),
  ),
}));

describe('telling a value as a change', () => {
  it('gives the peer what the whole would, in the same order, and alters nothing', () => {
    const lists = fc.array(fc.array(fc.nat(7)), { minLength: 2, maxLength: 5 });
    const property = fc.property(fc.array(data, { minLength: 8 }), lists, (parts, picks) => {
      const [first, ...later] = picks.map((places) => ({ list: places.map((at) => parts[at]) }));
      let [told, held] = [first, sent(first)];
      for (const next of later) {
        const change = sent(changeOf(told, next)) as Change;
        const applied = applyChange(held, change);
        assert.deepEqual(held, sent(told));
        assert.deepEqual(applied, sent(next));
        assert.equal(JSON.stringify(applied), JSON.stringify(sent(next)));
        [told, held] = [next, applied];
      }
    });
    fc.assert(property, { seed: 16, numRuns: 300 });
  });

  it('takes a few bytes for one replica among 10,000, in one route among 1,000', () => {
    const replicas = Array.from({ length: 10_000 }, (_, index) => `Model-${index}`);
    const others = Array.from({ length: 999 }, (_, index) => ({ deployment: `D${index}` }));
    const before = others.toSpliced(500, 0, { deployment: 'Model', replicas } as any);
    const replaced = [...replicas.toSpliced(4321, 1), 'Model-new'];
    const after = before.with(500, { deployment: 'Model', replicas: replaced } as any);
    const change = changeOf(before, after);
    assert.deepEqual(applyChange(before, change), after);
    assert.ok(packPlain(change).length < 200);
  });

  it('tells peers that hold different versions each its own change', () => {
    const finder = new ChangeFinder();
    const after = ['a', 'b', 'c', 'd', 'e'];
    for (const before of [after.slice(1), ['z', ...after], after.slice(1)]) {
      assert.deepEqual(applyChange(before, finder.between(before, after)), after);
    }
  });
});
