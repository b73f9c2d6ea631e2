import assert from 'node:assert/strict';
import {
  emptyCluster,
  eventually,
  onBothTransports,
  startCluster,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const APP = `
import { deployment } from 'troupe-serve';

class Model {
  reconfigure(config) { this.config = config; }
  describe() { return { config: this.config, mode: process.env.MODE, model: process.pid }; }
}
class Front {
  constructor(greeting, model) { this.greeting = greeting; this.model = model; }
  async call() { return { greeting: this.greeting, front: process.pid, ...(await this.model.describe()) }; }
}
export default ({ greeting = 'none' }) =>
  deployment(Front).bind(greeting, deployment(Model, { env: { MODE: 'code' } }).bind());
`;

const configWith = (override: string) => `applications:
  - name: english
    module: ./app.mjs
    routePrefix: /en
    args: { greeting: héllo }
    deployments:
      - name: Model
        ${override}
`;

describe('troupe run with a config file', () => {
  it('serves each application with its arguments and overrides, from a file saved on Windows', async () => {
    const text = `\ufeff${configWith('replicas: 2')}  - module: app.mjs\n`.replaceAll('\n', '\r\n');
    const project = temporaryProject({
      'app.mjs': APP,
      'troupe.yaml': Buffer.from(text, 'utf16le'),
    });
    const cluster = await startCluster({ app: project.path('troupe.yaml') });
    assert.deepEqual(await (await cluster.fetch('/-/routes')).json(), {
      '/en': 'english',
      '/': 'default',
    });
    assert.equal((await cluster.call('/en')).greeting, 'héllo');
    assert.equal((await cluster.call('/')).greeting, 'none');
    await cluster.settled('english/Model', 2);
    await cluster.settled('default/Model', 1);
  });

  it('exits 1 with the line of a mistake, or with an option in the code that JSON would change', async () => {
    const project = temporaryProject({
      'app.mjs': APP,
      'troupe.yaml': configWith('replica: 2'),
      'dated.ts': APP.replace("env: { MODE: 'code' }", 'userConfig: { since: new Date() }'),
    });
    const cluster = await emptyCluster();
    const causes = {
      'troupe.yaml': /troupe\.yaml:8: unknown key "replica" in deployment Model\. Did you mean/,
      'dated.ts': /dated\.ts: "userConfig\.since" in deployment Model must be a JSON value/,
    };
    for (const [file, cause] of Object.entries(causes)) {
      const { code, output } = await (
        await cluster.launch('run', { args: [file], cwd: project.root })
      ).exited;
      assert.equal(code, 1, output);
      assert.match(output, cause);
    }
  });
});

onBothTransports('troupe deploy with a config file', (transport) => {
  const cluster = useCluster({ transport });

  it('restarts only what an edit touches, and shows no env value', async () => {
    const project = temporaryProject({ 'app.mjs': APP });
    let printed = '';
    const deploy = async (override: string) => {
      project.write({ 'troupe.yaml': configWith(override) });
      printed += await cluster.command(['deploy', 'troupe.yaml'], { cwd: project.root });
      return cluster.call('/en');
    };
    const first = await deploy('userConfig: { level: 1 }');
    assert.deepEqual([first.config, first.mode], [{ level: 1 }, 'code']);

    await deploy('userConfig: { level: 2 }');
    await eventually(async () => {
      assert.deepEqual(await cluster.call('/en'), { ...first, config: { level: 2 } });
    });

    const third = await deploy('env: { MODE: hunter2 }');
    assert.deepEqual([third.mode, third.front], ['hunter2', first.front]);
    assert.notEqual(third.model, first.model);
    assert.doesNotMatch(JSON.stringify([printed, await cluster.status(), cluster.logs]), /hunter2/);
  });

  it('applies nothing when a later application is wrong', async () => {
    const project = temporaryProject({
      'app.mjs': APP,
      'troupe.yaml': `applications:
  - { name: good, module: app.mjs, routePrefix: /good }
  - name: bad
    module: app.mjs
    deployments:
      - name: Modle
`,
    });
    const { code, output } = await cluster.cli(['deploy', 'troupe.yaml'], { cwd: project.root });
    assert.equal(code, 1, output);
    assert.match(output, /troupe\.yaml:6: .* no deployment "Modle"\. Did you mean "Model"\?/);
    const names = (await cluster.status()).applications.map(({ name }) => name);
    assert.ok(!names.includes('good') && !names.includes('bad'), names.join());
  });
});
