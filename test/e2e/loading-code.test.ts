// What `tsc` and Node.js would make of a project is what a replica makes of it.
import assert from 'node:assert/strict';
import { Cluster, emptyCluster, TemporaryFolder } from '../support/index.js';
import { LOADING_PROJECT } from './loading-project.js';

describe('code in a replica', () => {
  const cluster = new Cluster();
  const probe = (name: string) => cluster.call('/probe', { name });
  let project: TemporaryFolder;

  before(async () => {
    project = new TemporaryFolder(LOADING_PROJECT);
    await (await cluster.open()).run('app.ts', { cwd: project.path('api') });
  });
  after(() => cluster.close().then(() => project.close()));

  it('is found as tsc finds it', async () => {
    assert.deepEqual(await probe('specifiers.ts'), ['a', 'a', 'index', 'a', 'a', 7, 'source', 'a']);
  });

  it('is compiled and resolved with its own nearest tsconfig', async () => {
    assert.deepEqual(await probe('settings.ts'), {
      api: { alias: 'a', fields: ['unset'], jsx: 'api:b' },
      lib: { alias: 'lib', fields: [], jsx: 'lib:i' },
      old: { alias: 'legacy', fields: [] },
    });
  });

  it("has a sibling's kind of decorators, its names, and its lines in a stack", async () => {
    assert.deepEqual(await probe('../lib/decorated.ts'), ['plate', 'Car', 'decorated.ts:6']);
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

  it("goes on without a sibling's tsconfig that cannot be read", async () => {
    assert.equal(await probe('../broken/fine.mts'), 'fine');
    assert.doesNotMatch(cluster.main.output, /Warning/);
  });
});

describe('code that tsx cannot run', () => {
  const cases: Record<string, [Record<string, string>, RegExp]> = {
    'a top-level await in CommonJS': [
      { 'app.ts': 'export default await 1;' },
      /app\.ts:1.*Add "type": "module"/s,
    ],
    'decorators that need metadata': [
      {
        'tsconfig.json':
          '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
        'app.ts':
          "const column = () => { throw new Error('Unknown type'); };\nclass A { @column b!: string }",
      },
      /Unknown type.*emitDecoratorMetadata.*compile with tsc/s,
    ],
  };
  for (const [name, [files, advice]] of Object.entries(cases)) {
    it(`is refused with advice: ${name}`, async () => {
      const { root } = new TemporaryFolder({ 'package.json': '{}', ...files });
      const run = await (await emptyCluster()).launch('run', { args: ['app.ts'], cwd: root });
      const { code, stderr } = await run.exited;
      assert.equal(code, 1);
      assert.match(stderr, advice);
    });
  }
});
