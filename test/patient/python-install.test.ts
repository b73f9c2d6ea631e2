import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  emptyCluster,
  eventually,
  TemporaryFolder,
  temporaryProject,
  wheel,
  withOnlyUv,
} from '../support/index.js';

const STARTUP_TIMEOUT_MS = 20_000;
const APP = `
import { api, deployment, python } from 'troupe-serve';
class Model {
  async setup() { this.model = await python('./model.py'); }
  ask = api(() => this.model.ask());
}
export default deployment(Model, { startupTimeoutMs: ${STARTUP_TIMEOUT_MS} }).bind();
`;

describe('an install of Python packages', function () {
  this.timeout(120_000);

  it('shows in status, and may take longer than startupTimeoutMs', async () => {
    const tools = new TemporaryFolder();
    const env = withOnlyUv(tools);
    const gate = tools.path('open');
    const project = temporaryProject({
      'app.mjs': APP,
      'model.py': 'import tiny\ndef ask(): return tiny.VERSION\n',
      'requirements.txt': './lib',
      'lib/tiny-1-py3-none-any.whl': Object.values(wheel('tiny', '1'))[0]!,
      'lib/pyproject.toml':
        '[build-system]\nrequires = []\nbuild-backend = "slow"\nbackend-path = ["."]',
      'lib/slow.py': `import os, shutil, time
def build_wheel(folder, *_):
    while not os.path.exists("${gate}"): time.sleep(0.05)
    return os.path.basename(shutil.copy("tiny-1-py3-none-any.whl", folder))`,
    });
    const cluster = await emptyCluster({ env });
    const run = await cluster.launch('run', { args: [project.path('app.mjs')] });
    const replica = async () => (await cluster.deployment('Model')).replicas[0]!;
    await eventually(async () =>
      /installing Python packages with uv/.test((await replica()).message),
    );
    const { id } = await replica();
    // The timeout itself is what has to pass.
    await sleep(STARTUP_TIMEOUT_MS);
    tools.write({ open: '' });
    await run.ready();
    assert.deepEqual([(await replica()).id, await cluster.call('/ask')], [id, '1']);
  });
});
