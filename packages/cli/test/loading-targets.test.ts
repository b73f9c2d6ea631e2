import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { TemporaryFolder, temporaryProject } from '../../../test/support/project.js';
import { configJsonSchema } from '../src/config/config-schema.js';
import { loadTargets } from '../src/config/load-targets.js';

const CONFIG = `applications:
  - name: reviews
    module: ./app.ts
    routePrefix: /reviews/
    args: { model: café }
    deployments:
      - name: Scorer
        replicas: 4
`;

async function load(content: string | Uint8Array, name = 'troupe.yaml', flags = {}) {
  const project = temporaryProject({ 'app.ts': '', [name]: content });
  try {
    const targets = await loadTargets(project.path(name), flags);
    return JSON.parse(JSON.stringify(targets).replaceAll(project.root, '.'));
  } catch (error) {
    return (error as Error).message.replaceAll(`${project.root}/`, '');
  }
}

describe('reading a config file', () => {
  const expected = (configFile: string) => [
    {
      name: 'reviews',
      routePrefix: '/reviews',
      projectFolder: '.',
      module: 'app.ts',
      args: { model: 'café' },
      overrides: [{ name: 'Scorer', replicas: 4 }],
      configFile: `./${configFile}`,
    },
  ];
  const application = { name: 'reviews', module: '.\\app.ts', routePrefix: '/reviews' };
  const rest = { args: { model: 'café' }, deployments: [{ name: 'Scorer', replicas: 4 }] };
  const json = JSON.stringify(
    { $schema: 'x', applications: [{ ...application, ...rest }] },
    null,
    '\t',
  );

  for (const [name, text] of Object.entries({ 'troupe.yaml': CONFIG, 'troupe.json': json })) {
    it(`reads ${name} however it was saved`, async () => {
      const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
      const utf16 = () => Buffer.from(windows, 'utf16le');
      const forms = [text, windows, utf16(), utf16().swap16(), Buffer.from(text, 'latin1')];
      for (const form of [...forms, text.replaceAll('\n', '\r')]) {
        assert.deepEqual(await load(form, name), expected(name));
      }
    });
  }

  it('keeps env values and names as they were written', async () => {
    const env = '        env: { A: 1.10, B: 007, C: True, D: 12345678901234567890, E: no }';
    const [{ name, overrides }] = await load(CONFIG.replace('reviews', '2024') + env);
    assert.equal(name, '2024');
    assert.deepEqual(Object.values(overrides[0].env), [
      '1.10',
      '007',
      'True',
      '12345678901234567890',
      'no',
    ]);
  });

  it('takes anchors, merges and emptied sections', async () => {
    const [first, second] = await load(`applications:
  - &base { module: app.ts, args: { a: 1 } }
  - <<: *base
    name: other
    routePrefix: /other
    deployments:
      # - name: Scorer
`);
    assert.deepEqual([first.name, first.routePrefix], ['default', '/']);
    assert.deepEqual([second.name, second.args, second.overrides], ['other', { a: 1 }, []]);
  });

  it('knows where each override was written', async () => {
    const project = temporaryProject({ 'app.ts': '', 'troupe.yaml': CONFIG });
    const [override] = (await loadTargets(project.path('troupe.yaml')))[0]!.overrides;
    assert.equal(override!.locate!(['replicas']), `${project.path('troupe.yaml')}:8`);
  });

  it('lets flags rename a single application only', async () => {
    const [{ name, routePrefix }] = await load(CONFIG, undefined, { name: 'b', routePrefix: 'b/' });
    assert.deepEqual([name, routePrefix], ['b', '/b']);
    const two = `${CONFIG}  - module: app.ts`;
    assert.match(await load(two, undefined, { name: 'b' }), /for one application.* has 2/);
    assert.match(await load(CONFIG, undefined, { name: 'a b' }), /"a b" must be up to 64/);
  });

  it('has a committed JSON Schema that is current', () => {
    const file = new URL('../assets/troupe.schema.json', import.meta.url);
    const advice = 'Write the output of configJsonSchema() to assets/troupe.schema.json.';
    assert.deepEqual(JSON.parse(readFileSync(file, 'utf8')), configJsonSchema(), advice);
  });
});

describe('a config file that is wrong', () => {
  const ending = (text: string) => CONFIG.replace('replicas: 4\n', text);
  const cases: [string, RegExp][] = [
    [
      ending('replica: 4'),
      /^troupe.yaml:8: unknown key "replica" in deployment Scorer. Did you mean "replicas"\?$/,
    ],
    [ending('maxReplicas: 4'), /^troupe.yaml:8: .*belongs under "autoscaling"/],
    [ending('routePrefix: /x'), /^troupe.yaml:8: .*belongs under "applications"/],
    [
      `${CONFIG}    replicas: 2`,
      /^troupe.yaml:9: .* in application reviews. It belongs under "deployments"/,
    ],
    [`${CONFIG}        replicas: 2`, /^troupe.yaml:9: the key "replicas" is repeated from line 8/],
    [`${CONFIG}          env: {}`, /^troupe.yaml:[89]: a key is indented too far/],
    [ending('replicas: four'), /^troupe.yaml:8: "replicas" .* not "four"/],
    [ending('replicas:'), /^troupe.yaml:8: "replicas" .* not empty/],
    [
      ending('autoscaling:\n          maxReplicas: 2\n          minReplicas: 3'),
      /^troupe.yaml:10: "minReplicas" \(3\) is above/,
    ],
    [`${CONFIG}      - name: Scorer`, /^troupe.yaml:9: an earlier deployment has the same "name"/],
    [`${CONFIG}      - replicas: 1`, /^troupe.yaml:9: "name" in deployment number 2 is missing/],
    [`${CONFIG}  - { name: reviews, module: app.ts }`, /^troupe.yaml:9: .*same "name", "reviews"/],
    [
      `${CONFIG}  - { routePrefix: reviews, module: app.ts }`,
      /^troupe.yaml:9: .*same "routePrefix"/,
    ],
    [
      CONFIG.replace('app.ts', 'ap.ts'),
      /^troupe.yaml:3: the module .\/ap.ts does not exist.*"app.ts"/,
    ],
    [CONFIG.replace('./app.ts', 'package.json'), /^troupe.yaml:3: .*not a .ts or .js file/],
    [CONFIG.replace('/reviews/', '/-/x'), /^troupe.yaml:4: "routePrefix".*proxy's own/],
    [CONFIG.replace('routePrefix', 'route_prefix'), /^troupe.yaml:4: .*Did you mean "routePrefix"/],
    [CONFIG.replace('module', 'modul'), /^troupe.yaml:3: unknown key "modul".*"module"\?$/],
    [CONFIG.replace('café', '.inf'), /^troupe.yaml:5: "args.model".*JSON/],
    [CONFIG.replace('café', '12345678901234567890'), /^troupe.yaml:5: a number would lose/],
    [CONFIG.replace('    args', '\targs'), /^troupe.yaml:5: a tab/],
    [`${CONFIG}---\n${CONFIG}`, /^troupe.yaml:9: a second document/],
    [CONFIG.replace('name: r', 'name:\u00a0r'), /^troupe.yaml:2: .*no-break space/],
    [CONFIG.replace('model: ', 'model:\u00a0'), /^troupe.yaml:5: .*no-break space/],
    [CONFIG.replace('name: r', 'name:r'), /^troupe.yaml:2: .*missing colon or space/],
    [`\`\`\`yaml\n${CONFIG}`, /^troupe.yaml:1: .*Markdown fence/],
    ['applications: []', /^troupe.yaml:1: "applications" .* one or more/],
    ['applications:\n  module: app.ts', /^troupe.yaml:1: "applications" .* list/],
    ['- module: app.ts', /^troupe.yaml:1: the config must be an object/],
    ['# nothing\n', /^troupe.yaml:1: the file is empty/],
  ];
  for (const [text, message] of cases) {
    it(String(message), async () => assert.match(await load(text), message));
  }

  it('lists every mistake, in order', async () => {
    const message = await load(`${ending('replica: 4')}\nextra: 1`.replace('args', 'arg'));
    assert.deepEqual(
      message.match(/^troupe.yaml:\d+/gm),
      [5, 8, 9].map((n) => `troupe.yaml:${n}`),
    );
  });

  it('refuses a comment in JSON, which would become part of a key', async () => {
    const text = '{ "applications": [{ "module": "app.ts", "args": {\n// why\n"a": 1 } }] }';
    assert.match(await load(text, 'troupe.json'), /^troupe.json:2: .*JSON has none/);
  });

  it('never quotes a value from env', async () => {
    const values = [
      '*hunter2',
      '!hunter2',
      '>hunter2',
      '"\\hunter2"',
      '[hunter2]',
      'hunter2: x',
      '"a" hunter2',
      '{hunter2',
      '&hunter2',
    ];
    const envs = [
      ...values.map((value) => `\n          K: ${value}`),
      '[K=hunter2]',
      '{K=hunter2}',
      'K=hunter2',
      '\n          K:hunter2',
      '{K:hunter2}',
      '{K hunter2}',
    ];
    for (const env of envs) {
      const message = await load(ending(`env: ${env}\n`));
      assert.match(message, /^troupe.yaml:\d+: /);
      assert.doesNotMatch(message, /unter2/);
    }
  });
});

describe('finding the project folder', () => {
  async function projectOf(files: Record<string, string>, file: string) {
    const folder = new TemporaryFolder(files);
    const { projectFolder, module } = (await loadTargets(folder.path(file)))[0]!;
    return [projectFolder.replace(folder.root, '.'), module];
  }

  it('is the nearest package above the module', async () => {
    const files = { 'package.json': '{}', 'a/package.json': '{}', 'a/src/app.ts': '' };
    assert.deepEqual(await projectOf(files, 'a/src/app.ts'), ['./a', 'src/app.ts']);
  });

  it("is never Troupe's own checkout", async () => {
    const files = { 'package.json': '{ "name": "troupe-serve" }', 'examples/a/app.ts': '' };
    assert.deepEqual(await projectOf(files, 'examples/a/app.ts'), ['./examples/a', 'app.ts']);
  });

  it("is otherwise the config's folder, if the module is in it", async () => {
    const config = (module: string) => `applications: [{ module: ${module} }]`;
    const files = {
      'a/app.ts': '',
      'in.yaml': config('a/app.ts'),
      'b/out.yaml': config('../a/app.ts'),
    };
    assert.deepEqual(await projectOf(files, 'in.yaml'), ['.', 'a/app.ts']);
    assert.deepEqual(await projectOf(files, 'b/out.yaml'), ['./a', 'app.ts']);
  });

  it('widens to hold relative imports', async () => {
    const files = {
      'p/src/app.ts': "import { a } from './a.js';",
      'p/src/a.ts': "import './app.js'; export * from '../lib';",
      'p/lib/index.ts': '',
    };
    assert.deepEqual(await projectOf(files, 'p/src/app.ts'), ['./p', 'src/app.ts']);
  });

  it('follows a link to the module, and explains what is not one', async () => {
    const folder = new TemporaryFolder({ 'real/app.ts': '', 'notes.txt': '' });
    symlinkSync('real/app.ts', folder.path('app.ts'));
    assert.equal((await loadTargets(folder.path('app.ts')))[0]!.projectFolder, folder.path('real'));
    await assert.rejects(loadTargets(folder.path('app.js')), /does not exist.*"app.ts"/);
    await assert.rejects(loadTargets(folder.path('real')), /is a folder/);
    await assert.rejects(loadTargets(folder.path('notes.txt')), /neither a module/);
  });
});
