import assert from 'node:assert/strict';
import { LINES_PER_PAGE, stateLines } from '../src/actors/state-lines.js';

describe('an actor’s state as lines', () => {
  it('shows each kind of value, and keeps a line break in text within its line', () => {
    const item = { since: new Date(5), id: 7n };
    const state = { byName: new Map([['tea', item]]), last: item, 'a\nb': [new Set(['c\nd']), {}] };
    assert.deepEqual(stateLines(state, 0).lines, [
      '{',
      '  byName: Map(1) {',
      "    'tea' => {",
      '      since: 1970-01-01T00:00:00.005Z',
      '      id: 7n',
      '    }',
      '  }',
      '  last: (the same as line 3)',
      "  'a\\nb': [",
      '    Set(1) {',
      "      'c\\nd'",
      '    }',
      '    {}',
      '  ]',
      '}',
    ]);
  });

  it('gives every line in exactly one page', () => {
    const state = [...Array(450).keys()];
    const pages = [0, 1, 2, 3].map((page) => stateLines(state, page * LINES_PER_PAGE));
    assert.deepEqual(
      pages.map(({ totalLines }) => totalLines),
      [452, 452, 452, 452],
    );
    assert.deepEqual(
      pages.flatMap(({ lines }) => lines),
      ['[', ...state.map((item) => `  ${item}`), ']'],
    );
  });

  it('stays small for long values and names, and for objects shared many times over', () => {
    const long = '\0'.repeat(1e6);
    let shared: unknown = [1];
    for (let depth = 0; depth < 60; depth++) shared = [shared, shared];
    const state = { [long]: long, weights: new Float32Array(1e5), shared };
    const { lines, totalLines } = stateLines(state, 0);
    assert.equal(totalLines, 187);
    assert.ok(lines.every((line) => line.length <= 1001));
    assert.match(lines[2]!, /^ {2}weights: Float32Array\(100000\) \[ 0, .* 99968 more items \]$/);
  });
});
