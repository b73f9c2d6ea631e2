import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { python } from '@troupe/sdk/python';
import { usePython } from './use-python.js';

const named = (name: string) => `class Model:\n    def name(self): return "${name}"\n`;

describe('Python objects', () => {
  const { make, release } = usePython({
    'model.py': named('top'),
    'other/model.py': named('other'),
    'json.py': named('not the library'),
    'my-model.v2.py': named('odd name'),
    'windows.py': `\ufeff${named('é').replaceAll('\n', '\r\n')}`,
    'shop/__init__.py': '',
    'shop/names.py': 'NAME = "packaged"',
    'shop/model.py': 'from .names import NAME\nclass Model:\n    def name(self): return NAME\n',
    'scripts/neighbour.py': 'NAME = "neighbour"',
    'scripts/uses.py': 'from neighbour import NAME\ndef name(): return NAME\n',
    'syntax.py': '\n\ndef broken(:\n',
    'lives.py': `
events = []
def seen(): return [events.pop(0) for _ in events[:]]
def teardown(): events.append("module")

class Life:
    def __init__(self, name, suffix=""): self.name = name + suffix
    async def teardown(self): events.append(self.name)
    def steps(self):
        try:
            for step in range(3):
                events.append(step)
                yield step
        finally:
            events.append("closed")
    @classmethod
    async def opened(cls): return 1

async def open_life(): return Life("made")
`,
  });

  it('are found by file or by module, whatever else has the name', async () => {
    const names = {
      './model.py:Model': 'top',
      'other/model.py:Model': 'other',
      'model:Model': 'top',
      './json.py:Model': 'not the library',
      './my-model.v2.py:Model': 'odd name',
      './windows.py:Model': 'é',
      './shop/model.py:Model': 'packaged',
      'shop.model:Model': 'packaged',
      './scripts/uses.py': 'neighbour',
    };
    for (const [target, name] of Object.entries(names)) {
      assert.equal(await (await make(target)).name(), name, target);
    }
    assert.equal(await (await make('math')).hypot(3, 4), 5);
  });

  it('say why they cannot be made', async () => {
    const refusals: [string, object, RegExp][] = [
      ['./syntax.py:Model', {}, /Cannot load .*SyntaxError.*line 3/s],
      ['absent.module:Model', {}, /No module named 'absent'/],
      ['./lives.py:Life', {}, /missing 1 required positional argument: 'name'/],
      ['./lives.py', { args: [1] }, /A module takes no arguments/],
      ['./lives.py:', {}, /the target must be like/],
      ['./lives.py:Life', { arg: [1] }, /"arg" is not one of args and kwargs/],
      ['./lives.py:Life', { args: 'a' }, /args must be an array/],
    ];
    for (const [target, options, message] of refusals) {
      await assert.rejects(make(target, options), { message }, target);
    }
    await assert.rejects(python('./model.py:Model'), /from setup\(\) on/);
  });

  it('call nothing when they are awaited, shown or serialized', async () => {
    const model = await make('./model.py:Model');
    assert.match(inspect(model), /Python<\.\/model\.py:Model>/);
    assert.equal(JSON.stringify(model), '{}');
    assert.equal(`${model}`, '[object Python<./model.py:Model>]');
  });

  it('step a generator only when asked, and close it when it is left', async () => {
    const [lives, life] = [await make('lives'), await make('lives:Life', { args: ['a'] })];
    for await (const step of life.steps()) if (step === 1) break;
    assert.deepEqual(await lives.seen(), [0, 1, 'closed']);
    const steps = await life.steps();
    const all = await Promise.all(Array.from({ length: 5 }, () => steps.next()));
    assert.deepEqual(
      all.map(({ value }) => value),
      [0, 1, 2, undefined, undefined],
    );
    assert.deepEqual(await lives.seen(), [0, 1, 2, 'closed']);
  });

  it('end with their instance: its streams, then the last made first', async () => {
    const [lives, instance] = [await make('lives'), {}];
    const first = await make('./lives.py:Life', { args: ['a'], kwargs: { suffix: '!' } }, instance);
    await make('./lives.py:open_life', {}, instance);
    await make('./lives.py', {}, instance);
    assert.equal(await first.opened(), 1);
    await (await first.steps()).next();
    await release(instance);
    assert.deepEqual(await lives.seen(), [0, 'made', 'closed', 'a!']);
    await assert.rejects(first.opened(), /has gone with the instance that made it/);
  });
});
