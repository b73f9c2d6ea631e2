import assert from 'node:assert/strict';
import fc from 'fast-check';
import { BOX, layOut } from '../src/graph/layout.js';

const graph = (calls: Record<string, string[]>) =>
  Object.entries(calls).map(([name, dependencies]) => ({ name, dependencies }));

describe('laying out the graph of deployments', () => {
  it('draws every call left to right, with no box on another or on an edge', () => {
    const calls = fc.array(fc.uniqueArray(fc.nat(8), { maxLength: 4 }), { minLength: 9 });
    const property = fc.property(calls, (lists) => {
      const nodes = lists.map((callees, at) => ({
        name: `${at}`,
        dependencies: callees.filter((callee) => callee > at).map(String),
      }));
      const { boxes, edges, width, height } = layOut(nodes);
      const covering = (x: number, y: number) =>
        boxes.filter((b) => x >= b.x && x <= b.x + BOX.width && y >= b.y && y <= b.y + BOX.height);
      assert.equal(boxes.length, nodes.length);
      for (const { x, y } of boxes) {
        assert.equal(covering(x, y).length, 1);
        assert.ok(y >= 0 && x + BOX.width <= width && y + BOX.height <= height);
      }
      assert.equal(edges.length, nodes.flatMap(({ dependencies }) => dependencies).length);
      for (const { path } of edges) {
        for (const [, y, x] of path.matchAll(/([\d.]+)H([\d.]+)/g)) {
          assert.deepEqual(covering(Number(x), Number(y)), []);
        }
      }
    });
    fc.assert(property, { seed: 8 });
  });

  it('puts callees in the order of their callers, so that edges do not cross', () => {
    const { boxes } = layOut(graph({ In: ['A', 'B'], A: ['Y'], B: ['X'], X: [], Y: [] }));
    assert.deepEqual(
      boxes.map(({ name }) => name),
      ['In', 'A', 'B', 'Y', 'X'],
    );
  });

  it('survives a cycle and a callee that is gone', () => {
    const { boxes, edges } = layOut(graph({ A: ['B', 'Gone'], B: ['A'] }));
    assert.deepEqual([boxes.length, edges.length], [2, 1]);
  });
});
