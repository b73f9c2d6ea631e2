import assert from 'node:assert/strict';
import {
  actorStateKey,
  actorStatePrefix,
  decodeState,
  encodeState,
} from '../src/codec/actor-state.js';

const bytes = (hex: string) => Buffer.from(hex.replaceAll(/\s/g, ''), 'hex');

describe('the stored form of actor state', () => {
  // Users' stores hold bytes like these. Never change them: add a version.
  const VERSION_1 = [
    { state: { count: 3 }, record: bytes('01 92 01 81 a5636f756e74 03') },
    {
      state: { seen: new Set(['a']), big: 5n, at: new Date(7), raw: Uint8Array.of(1, 2) },
      record: bytes(`01 92 02 84
        a47365656e 82 a100 a3536574 a576616c7565 91a161
        a3626967 82 a100 a6426967496e74 a576616c7565 a135
        a26174 82 a100 a444617465 a576616c7565 07
        a3726177 82 a100 aa55696e74384172726179 a576616c7565 c4020102`),
    },
  ];

  it('opens version 1, and writes it', () => {
    for (const { state, record } of VERSION_1) {
      assert.deepEqual(decodeState(record), state);
      assert.deepEqual(encodeState(state), record);
    }
  });

  it('keeps a File', async () => {
    const state = decodeState(await encodeState([new File(['hi'], 'a.txt')])) as File[];
    assert.deepEqual([state[0].name, await state[0].text()], ['a.txt', 'hi']);
  });

  it('refuses a Response, whose body can be read only once', () => {
    assert.throws(() => encodeState(new Response('x')), /Response/);
  });

  it('refuses an unknown version, and damaged bytes', () => {
    assert.throws(() => decodeState(bytes('02 92 01 03')), /format version 2.*left as it is/);
    assert.throws(() => decodeState(bytes('')), /format version none/);
    for (const damaged of ['01', '01 92 01', '01 a26869', '01 92 09 03']) {
      assert.throws(() => decodeState(bytes(damaged)), /damaged/, damaged);
    }
  });
});

describe('the store key of an actor', () => {
  it('is inert text, and differs for every key', () => {
    assert.equal(actorStateKey('shop', 'Cart', 'a/b é'), 'actors/shop/Cart/a%2Fb%20%C3%A9');
    assert.notEqual(actorStateKey('shop', 'Cart', '%2F'), actorStateKey('shop', 'Cart', '/'));
  });

  it("lies under its own application's prefix, and no other's", () => {
    assert.ok(actorStateKey('shop', 'Cart', 'k').startsWith(actorStatePrefix('shop')));
    assert.ok(!actorStateKey('shop2', 'Cart', 'k').startsWith(actorStatePrefix('shop')));
  });

  it('fits lmdb at its longest', () => {
    assert.equal(actorStateKey('a'.repeat(64), 'D'.repeat(64), '\0'.repeat(512)).length, 1673);
  });
});
