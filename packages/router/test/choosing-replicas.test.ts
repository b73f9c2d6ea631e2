import assert from 'node:assert/strict';
import { hashText, pickForKey, pickOfTwo } from '../src/balance/pick.js';
import { DemandMeter } from '../src/demand-meter.js';

const replicas = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ index, idHash: hashText(`Model-${index}`) }));
const keys = Array.from({ length: 10_000 }, (_, index) => `user-${index}`);
const owners = (candidates) =>
  keys.map((key) => pickForKey<any>(candidates, key, () => true).index);

describe('choosing a replica', () => {
  it('never takes the most loaded, whichever two it draws', () => {
    const candidates = [{ load: 1 }, { load: 9 }, { load: 2 }];
    const picked = new Set();
    for (const first of [0, 0.4, 0.99]) {
      for (const second of [0, 0.99]) {
        const draws = [first, second];
        picked.add(pickOfTwo(candidates, () => draws.shift()!)!.load);
      }
    }
    assert.deepEqual([...picked].sort(), [1, 2]);
  });

  it('spreads keys evenly, whatever the order of the replicas', () => {
    const owned = owners(replicas(5));
    assert.deepEqual(owners(replicas(5).reverse()), owned);
    for (let index = 0; index < 5; index++) {
      const share = owned.filter((owner) => owner === index).length;
      assert.ok(Math.abs(share - 2000) < 200, `replica ${index} has ${share} keys`);
    }
  });

  it('moves keys only to a new replica, and only its share', () => {
    const before = owners(replicas(4));
    const moved = owners(replicas(5)).filter((owner, at) => owner !== before[at]);
    assert.deepEqual([...new Set(moved)], [4]);
    assert.ok(moved.length < 2200);
  });
});

describe('measuring demand', () => {
  it('weighs each call by how long it lasts', () => {
    const meter = new DemandMeter(0);
    meter.add(2, 0);
    meter.add(-1, 250);
    assert.deepEqual([meter.takeAverage(1000), meter.takeAverage(2000)], [1.25, 1]);
  });
});
