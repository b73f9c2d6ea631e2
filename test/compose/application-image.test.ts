import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import {
  defer,
  execute,
  freePort,
  ROOT,
  succeed,
  TestProcess,
  temporaryProject,
  troupe,
} from '../support/index.js';

const NAME = `troupe-test-${process.pid}`;
const TOKEN = 'the-admin-token';
/** What the Helm chart allows a container. */
const CONFINED = [
  '--user 1000:1000 --read-only --cap-drop ALL --security-opt no-new-privileges',
  ...['/tmp', '/var/lib/troupe', '/home/node'].map((path) => `--tmpfs ${path}:uid=1000`),
].join(' ');

const docker = (line: string) => succeed('docker', line.split(' '));

/** It depends on a package that Troupe's image lacks, and on a tarball of Troupe that is not there. */
function projectWithPackage() {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  const { version, integrity } = packages['node_modules/papaparse'];
  const tarball = 'file:../troupe-serve.tgz';
  const dependencies = { papaparse: '^5.0.0', 'troupe-serve': tarball };
  const locked = {
    '': { dependencies },
    'node_modules/papaparse': { version, integrity },
    'node_modules/troupe-serve': { version: '0.2.0', resolved: tarball },
  };
  return temporaryProject({
    'package.json': JSON.stringify({ type: 'module', dependencies }),
    'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages: locked }),
    'app.ts': `
      import { createRequire } from 'node:module';
      import Papa from 'papaparse';
      import { deployment } from 'troupe-serve';

      class Parser {
        call() {
          const from = createRequire(import.meta.url).resolve('papaparse');
          return { rows: Papa.parse('a,b').data, from };
        }
      }
      export default deployment(Parser).bind();`,
  });
}

describe("an image with an application's packages", () => {
  it('serves a release with no install, in a confined container', async function () {
    this.timeout(900_000);
    const project = projectWithPackage();
    defer(() => execute('docker', ['image', 'rm', `${NAME}:application`, `${NAME}:base`]));
    await docker(`build --tag ${NAME}:base .`);
    await docker(
      `build --tag ${NAME}:application --build-arg TROUPE_IMAGE=${NAME}:base ` +
        `--file deploy/application.Dockerfile ${project.root}`,
    );

    const [port, adminPort] = [await freePort(), await freePort()];
    defer(() => execute('docker', ['rm', '--force', NAME]));
    const run =
      `run --name ${NAME} ${CONFINED} --env TROUPE_TOKEN=${TOKEN} ` +
      `--publish 127.0.0.1:${port}:8000 --publish 127.0.0.1:${adminPort}:8265 ${NAME}:application`;
    const container = new TestProcess('docker', run.split(' '));
    const env = { TROUPE_ADDRESS: `http://127.0.0.1:${adminPort}`, TROUPE_TOKEN: TOKEN };
    await container.until(() => container.output.includes('Proxy listening'), {
      timeoutMs: 90_000,
    });
    symlinkSync(join(ROOT, 'node_modules'), project.path('node_modules'));
    const { code, output } = await troupe(['deploy', 'app.ts'], { cwd: project.root, env });
    assert.equal(code, 0, output);

    const response = await fetch(`http://127.0.0.1:${port}/`, { method: 'POST' });
    assert.deepEqual(await response.json(), {
      rows: [['a', 'b']],
      from: '/opt/node_modules/papaparse/papaparse.js',
    });
  });
});
