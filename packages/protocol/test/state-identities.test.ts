import assert from 'node:assert/strict';
import { decodeState, encodeState } from '../src/codec/actor-state.js';
import { decodeValue, encodeValue } from '../src/codec/codec.js';

const encode = (state: unknown) => encodeState(state) as Buffer;
const reload = (state: unknown): any => decodeState(encode(state));

describe('the identities within actor state', () => {
  it('keeps one object in many places, and equal objects apart', () => {
    const user = { tags: ['a'], since: new Date(1) };
    const state = reload({
      list: [user, { ...user }],
      byName: new Map([['ada', user]]),
      scores: new Map([[user, 1]]),
      online: new Set([user]),
      constructor: user,
    });
    const [one, other] = state.list;
    assert.deepEqual(one, user);
    assert.ok(one !== other && one.tags === other.tags && one.since === other.since);
    assert.ok(state.byName.get('ada') === one && state.constructor === one);
    assert.ok(state.scores.has(one) && state.online.has(one));
  });

  it('keeps objects that have no prototype, at the root too', () => {
    const words = Object.assign(Object.create(null), { a: 1 });
    assert.deepEqual(reload(words), words);
    assert.equal(reload({ words }).words.constructor, undefined);
    assert.deepEqual(reload([words]), [words]);
  });

  it('keeps one Blob in two places', async () => {
    const blob = new Blob(['hi']);
    const { a, b } = decodeState(await encodeState({ a: blob, b: blob })) as Record<string, Blob>;
    assert.deepEqual([a === b, await a.text()], [true, 'hi']);
  });

  // Users' stores hold bytes like these. Never change them: add a version.
  it('writes version 1, whose values can be read with no regard to the table', () => {
    const list = [7];
    const hex = `01 92 02 83 a100 a64f626a656374 a576616c7565 92 92a161 9107 92a162 9107
      a473616d65 91 92 93a576616c75650001 93a576616c75650101`;
    const record = Buffer.from(hex.replaceAll(/\s/g, ''), 'hex');
    assert.deepEqual(encode({ a: list, b: list }), record);
    assert.deepEqual(decodeValue(record.subarray(1)), { a: [7], b: [7] });
  });

  it('takes a new version only for an array that needs a table', () => {
    const row = [0];
    assert.deepEqual([encode([row, [0]])[0], encode([row, row])[0]], [1, 3]);
    const [first, second] = reload([row, row]);
    assert.equal(first, second);
  });

  it("leaves handles' values as trees of ordinary objects", () => {
    const bare = Object.create(null);
    const [a, b] = decodeValue(encodeValue([bare, bare]) as Uint8Array) as object[];
    assert.deepEqual([a === b, a], [false, {}]);
  });
});
