// What `tsc` and Node.js would make of a project is what a replica makes of it.
import assert from 'node:assert/strict';
import { Cluster, TemporaryFolder } from '../support/index.js';
import { LOADING_PROJECT } from './loading-project.js';

describe('code in a replica', () => {
  const cluster = new Cluster();
  const probe = (name: string) => cluster.call('/probe', { name });
  let project: TemporaryFolder;

  before(async () => {
    project = new TemporaryFolder(LOADING_PROJECT);
    await (await cluster.open()).run('app.js', { cwd: project.path('api') });
  });
  after(() => cluster.close().then(() => project.close()));

  it('is found as tsc finds it, from JavaScript too', async () => {
    assert.deepEqual(await probe('specifiers.js'), ['a', 'a', 'index', 'a', 'a', 7, 'source', 'a']);
  });

  it('is compiled and resolved with its own nearest tsconfig', async () => {
    assert.deepEqual(await probe('settings.ts'), {
      api: { alias: 'a', fields: ['unset'], jsx: 'api:b' },
      lib: { alias: 'lib', fields: [], jsx: 'lib:i' },
      referenced: [],
    });
  });

  it('has one copy of a CommonJS module, whose names an ES module can import', async () => {
    assert.deepEqual(await probe('interop.ts'), {
      names: ['own', 'passed on', 'default'],
      assigned: { answer: 42 },
      counts: [1, 2, 3],
      inCommonJs: ['old.ts', 'old.ts', 'function', 'from an ES module', 'strict'],
      later: ['itself', 'found'],
    });
  });

  it('keeps its names, and its functions work when they are sent as text', async () => {
    assert.deepEqual(await probe('names.ts'), ['Selfish', 'twin', 'inner']);
  });

  it("has its decorators' metadata, and its lines in a stack", async () => {
    assert.deepEqual(await probe('../lib/injected.ts'), {
      types: ['Engine', 'Object', 'Number', 'String'],
      name: 'Car',
      power: 90,
      place: 'injected.ts:10',
    });
  });

  it('can await at the top level without "type": "module", or is told what to add', async () => {
    assert.deepEqual(await probe('../old/awaits.ts'), ['default', 'function', 'old']);
    assert.match(await probe('../old/imports-awaits.ts'), /awaits\.ts.*Add "type": "module"/);
  });

  for (const kind of ['Worker', 'fork']) {
    it(`runs TypeScript and finds Troupe in a ${kind}`, async () => {
      assert.deepEqual(await cluster.call('/start', { kind, file: 'child.js' }), ['a', 'function']);
      assert.deepEqual(await cluster.call('/start', { kind, file: '../old/child.ts' }), [
        'own',
        'function',
        'is main',
      ]);
    });
  }

  it('sees no parent and no arguments, and gives other programs no options', async () => {
    assert.deepEqual(await probe('surroundings.ts'), ['undefined', [], '[]']);
  });

  it('is read as editors save it', async () => {
    assert.deepEqual(await probe('../saved/text.ts'), ['Grüezi', []]);
  });

  it('goes on without a tsconfig that cannot be read, and says so', async () => {
    assert.equal(await probe('../broken/fine.mts'), 'fine');
    await cluster.main.until(() => /Ignoring .*tsconfig.json.*absent/.test(cluster.main.output));
  });

  it('starts no compiler, and gives no warning, once its files have been compiled', async () => {
    assert.equal(await cluster.call('/start', { kind: 'fork', file: 'warm.ts' }), true);
    assert.equal(await cluster.call('/start', { kind: 'fork', file: 'warm.ts' }), false);
    assert.doesNotMatch(cluster.main.output, /Warning/);
  });
});
