import assert from 'node:assert/strict';
import { useActors } from './actor-rig.js';

/** Runs what the test gives it as a method of an actor. */
class Scripted {
  static scripts: ((self: any) => unknown)[] = [];
  run(script: number) {
    return Scripted.scripts[script](this);
  }
}

class Basket {
  items = [];
  #label = 'private';
  add(item) {
    return this.items.push(item);
  }
  label() {
    return this.#label;
  }
}

describe("the objects in actors' states", () => {
  const rig = useActors();

  async function start(type, options = {}) {
    const replica = await rig.start({ type, ...options });
    const run = (key: string, script: (self: any) => unknown) =>
      replica.call(key, 'run', Scripted.scripts.push(script) - 1);
    return { ...replica, run };
  }

  /** Each key adds its name, and must then see and store only that. */
  async function assertApart({ run }, prepare = async (_key: string) => {}) {
    for (const key of ['a', 'b']) await prepare(key);
    for (const key of ['a', 'b']) {
      await run(key, ({ state }) => state.items.push(key));
      assert.deepEqual(await rig.stored(key), { items: [key] });
    }
  }

  it('are not shared through the initializer, whatever their type', async () => {
    const make = () => ({
      list: [{ n: 0 }],
      map: new Map([[{ n: 0 }, { n: 0 }]]),
      set: new Set([{ n: 0 }]),
      bare: Object.create(null),
      bytes: Uint8Array.of(0),
      at: new Date(0),
      url: new URL('http://a/'),
      frozen: Object.freeze({ inner: { n: 0 } }),
    });
    const empty = make();
    const { run } = await start(
      class extends Scripted {
        state = { ...empty };
      },
    );
    await run('a', ({ state: { list, map, set, bare, bytes, at, url, frozen } }) => {
      for (const each of [...list, ...map.keys(), ...map.values(), ...set, frozen.inner]) each.n++;
      bare.n = bytes[0] = at.setTime(1);
      url.pathname = '/changed';
    });
    assert.deepEqual(empty, make());
    await run('b', ({ state }) => assert.deepEqual(state, make()));
  });

  it('are copied whole, if they are errors', async () => {
    const error = new RangeError('no', { cause: { n: 0 } });
    const { run } = await start(Scripted);
    await run('a', (self) => void Object.assign(self, { state: { error } }));
    await run('a', ({ state }) => state.error.cause.n++);
    const { error: stored } = (await rig.stored('a')) as { error: Error };
    assert.ok(stored instanceof RangeError);
    assert.deepEqual([stored.stack, stored.cause, error.cause], [error.stack, { n: 1 }, { n: 0 }]);
  });

  it('are not shared through setup()', async () => {
    const none = [];
    class Migrating extends Scripted {
      state: any = {};
      setup() {
        this.state.items ??= none;
      }
    }
    await assertApart(await start(Migrating));
  });

  it('are not shared through reconfigure(), at a load or later', async () => {
    class Configured extends Scripted {
      state: any = {};
      reconfigure({ items }) {
        this.state.items = items;
      }
    }
    const replica = await start(Configured, { userConfig: { items: [] } });
    await assertApart(replica);
    await replica.instances.reconfigure({ items: [] });
    await assertApart(replica);
  });

  for (const ending of ['returns', 'throws']) {
    it(`are not shared through a call that assigns equal values and ${ending}`, async () => {
      const empty = { items: [] };
      const replica = await start(
        class extends Scripted {
          state = { items: [] };
        },
      );
      function reset(self) {
        self.state = { ...empty };
        if (ending === 'throws') throw new Error('no');
      }
      await assertApart(replica, (key) => replica.run(key, reset).catch(() => {}));
    });
  }

  it("keep their identity once they are the key's own, and the instance's fields follow", async () => {
    class Indexed extends Scripted {
      state = {
        items: [],
        get count() {
          return this.items.length;
        },
      };
      items = this.state.items;
    }
    const { run } = await start(Indexed);
    await run('a', (self) => {
      self.last = self.state.first = { n: 0 };
      self.items.push(self.last);
    });
    const held = [];
    await run('a', ({ state, last }) => held.push(state.items, ++last.n));
    await run('a', ({ state }) => assert.ok(state.items === held[0] && state.count === 1));
    assert.deepEqual(await rig.stored('a'), { items: [{ n: 1 }], count: 1, first: { n: 1 } });
  });

  it('are the same in two places after a throw, and on another replica', async () => {
    const [one, two] = [await start(Scripted), await start(Scripted, { id: 'two' })];
    const bump = ({ state }) => [++state.current.n, state.all[0].n, state.words.constructor];
    await one.run('a', (self) => {
      const current = { n: 0 };
      self.state = { current, all: [current], words: Object.create(null) };
    });
    await assert.rejects(one.run('a', (self) => bump(self) && assert.fail()));
    assert.deepEqual(await one.run('a', bump), [1, 1, undefined]);
    assert.deepEqual(await two.run('a', bump), [2, 2, undefined]);
  });

  it('may fill the whole limit, however many are in two places', async () => {
    const { run } = await start(Scripted);
    await run('a', (self) => {
      const items = Array.from({ length: 2000 }, () => ({}));
      self.state = { items, again: [...items], padding: 'x'.repeat(2 ** 20 - 5000) };
    });
    assert.ok((await rig.store.get(rig.storeKey('a'))).length > 2 ** 20);
  });

  it("keep their class and #private fields, if they are one key's alone", async () => {
    class Shop extends Scripted {
      state = { basket: new Basket() };
      setup() {
        this.state.basket = Object.assign(new Basket(), this.state.basket);
      }
    }
    for (const [at, id] of ['one', 'two'].entries()) {
      const { run } = await start(Shop, { id });
      const add = ({ state: { basket } }) => [basket.add(1), basket.label()];
      assert.deepEqual(await run('a', add), [2 * at + 1, 'private']);
      assert.deepEqual(await run('a', add), [2 * at + 2, 'private']);
    }
  });

  it('are copied with their class, if the initializer shares them', async () => {
    const basket = new Basket();
    const { run } = await start(
      class extends Scripted {
        state = { basket };
      },
    );
    for (const key of 'ab') assert.equal(await run(key, ({ state }) => state.basket.add(key)), 1);
    assert.deepEqual(basket.items, []);
  });

  it('are refused by path, if they are of a class and another key has changed them', async () => {
    const basket = new Basket();
    const { run } = await start(Scripted);
    const take = (self) => void Object.assign(self, { state: { baskets: [basket] } });
    const add = ({ state }) => state.baskets[0].add('item');
    for (const key of 'ab') await run(key, take);
    for (const key of 'ab') assert.equal(await run(key, add), 1);
    await assert.rejects(run('c', take), /this\.state\.baskets\[0\] .* another key/);
    assert.equal(await rig.stored('c'), undefined);
  });

  it('are left untouched if they cannot be stored', async () => {
    const live = Object.assign(new Basket(), { callback() {} });
    const { items } = live;
    const { run } = await start(Scripted);
    await assert.rejects(
      run('a', (self) => void Object.assign(self, { state: { live } })),
      /function.*\.live\.callback/,
    );
    assert.equal(live.items, items);
  });

  it('may come from a getter that works only after setup()', async () => {
    class Computed extends Scripted {
      words: Set<string>;
      setup() {
        this.words = new Set();
      }
      get state() {
        return [...this.words];
      }
      set state(_) {
        assert.fail('nothing is stored yet');
      }
    }
    await (await start(Computed)).run('a', ({ words }) => words.add('x').size);
    assert.deepEqual(await rig.stored('a'), ['x']);
  });
});
