import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import {
  type Cluster,
  defer,
  emptyCluster,
  fixture,
  freePort,
  onBothTransports,
  TemporaryFolder,
  TroupeProcess,
  temporaryProject,
} from '../support/index.js';

const IMPORT = "import { deployment } from 'troupe-serve';\n";
const GREETER = fixture('core/greeter.ts');

/** What to write in the module, and what the failure has to mention. */
const BAD_MODULES: Record<string, [string, ...RegExp[]]> = {
  'does not parse': [`${IMPORT}\nconst = 1;`, /app\.ts:3/],
  'imports a package that is not installed': ["import 'not-installed';", /not-installed/],
  'throws as it loads': ["\nthrow new Error('no licence key');", /no licence key/, /app\.ts:2/],
  'exports no application': ['export const answer = 42;', /export default|default export/],
  'exports a deployment that is not bound': [
    `${IMPORT}export default deployment(class A {});`,
    /\.bind\(/,
  ],
  'has an anonymous function': [`${IMPORT}export default deployment(() => 1).bind();`, /name/],
  'has two deployments of one name': [
    `${IMPORT}export default deployment(class Twin {}).bind(deployment(class Twin {}).bind());`,
    /Twin/,
  ],
  'throws in a constructor': [
    `${IMPORT}export default deployment(class A { constructor() { throw new Error('no GPU'); } }).bind();`,
    /no GPU/,
  ],
};

const withSetup = (body, options = {}) =>
  `${IMPORT}class Model {\n  async setup() { ${body} }\n}\nexport default deployment(Model, ${JSON.stringify(options)}).bind();`;

const THROWING_SETUP: typeof BAD_MODULES = {
  'throws in setup()': [
    withSetup("throw new Error('no weights');"),
    /Model/,
    /no weights/,
    /app\.ts:3/,
  ],
};

const UNFINISHED_SETUPS: typeof BAD_MODULES = {
  'exits in setup()': [withSetup('process.exit(7);'), /Model/, /code 7/],
  'never finishes setup()': [
    withSetup('await new Promise(() => {});', { startupTimeoutMs: 500 }),
    /Model/,
    /startupTimeoutMs/,
  ],
};

async function assertFails(
  cluster: Cluster,
  options: Parameters<Cluster['launch']>[1],
  causes: RegExp[],
) {
  const process = await cluster.launch('run', options);
  const { code, stderr, output } = await process.exited;
  assert.equal(code, 1);
  for (const cause of causes) assert.match(stderr, cause);
  assert.doesNotMatch(stderr, /^\s+at .*(node:internal|\/dist\/)/m, "a stack of Troupe's own");
  return output;
}

function itRefuses(modules: typeof BAD_MODULES, file: string, transport?) {
  for (const [fault, [source, ...causes]] of Object.entries(modules)) {
    it(`names the cause when the module ${fault}`, async () => {
      const { root } = temporaryProject({ [file]: source });
      await assertFails(await emptyCluster({ transport }), { args: [file], cwd: root }, causes);
    });
  }
}

// These fail before any transport carries anything.
describe('troupe run with a bad module', () => {
  itRefuses(BAD_MODULES, 'app.ts');

  it('names a module that is missing', async () => {
    const options = { args: ['absent.ts'], cwd: temporaryProject({}).root };
    await assertFails(await emptyCluster(), options, [/absent\.ts/]);
  });
});

onBothTransports('troupe run with a replica that cannot start', (transport) => {
  itRefuses(THROWING_SETUP, 'app.ts', transport);
  itRefuses(UNFINISHED_SETUPS, 'app.mjs', transport);
});

describe('troupe run in bad surroundings', () => {
  for (const [option, flag] of Object.entries({
    port: '--port',
    adminPort: '--admin-port',
    grpcPort: '--grpc-port',
  })) {
    it(`names ${flag} when that port is in use`, async () => {
      const port = await freePort();
      const squatter = createServer().listen(port, '127.0.0.1');
      defer(() => squatter.close());
      await once(squatter, 'listening');
      const cause = new RegExp(`Port ${port} is in use.* ${flag}\\b`);
      await assertFails(await emptyCluster(), { args: [GREETER], [option]: port }, [cause]);
    });
  }

  for (const server of ['nats', 'redis']) {
    it(`names ${server} when it is not there, without the password`, async () => {
      const address = `127.0.0.1:${await freePort()}`;
      const args = [GREETER, `--${server}`, `${server}://me:hunter2@${address}`];
      const causes = [new RegExp(server, 'i'), new RegExp(address)];
      const output = await assertFails(await emptyCluster({ transport: 'nats' }), { args }, causes);
      assert.doesNotMatch(output, /hunter2/);
    });
  }
});

describe('troupe run with a lone file', () => {
  it('serves it with no package.json, and nothing installed beside it', async () => {
    const folder = new TemporaryFolder({
      'app.ts': `${IMPORT}import { z } from 'zod';
        export default deployment(() => z.string().parse('alone'), { name: 'Lone' }).bind();`,
    });
    const cluster = await emptyCluster();
    await cluster.run('app.ts', { cwd: folder.root });
    assert.equal(await cluster.call('/'), 'alone');
  });
});

describe('troupe run with port 0', () => {
  it('logs the ports that it got', async () => {
    const ports = ['--port', '0', '--admin-port', '0'];
    const run = new TroupeProcess(['run', GREETER, ...ports], { cwd: new TemporaryFolder().root });
    const urlOf = (message) => run.logs.find((record) => record.message === message)?.url;
    await run.until(async () => {
      assert.equal(
        await (await fetch(`${urlOf('Proxy listening')}/`)).text(),
        'Hello, world, from default',
      );
      assert.ok((await fetch(`${urlOf('Admin API listening')}/-/healthz`)).ok);
    });
  });
});

describe('troupe run with a config file as editors save it', () => {
  const yaml = `\ufeffapplications:\r\n  - name: saved\r\n    module: ${GREETER}\r\n    args: { greeting: Grüezi }\r\n`;
  const application = { name: 'saved', module: GREETER, args: { greeting: 'Grüezi' } };
  const json = `\ufeff${JSON.stringify({ applications: [application] }, null, 2).replaceAll('\n', '\r\n')}`;
  const files = {
    'utf-8.yaml': Buffer.from(yaml),
    'utf-16le.yaml': Buffer.from(yaml, 'utf16le'),
    'utf-16be.json': Buffer.from(json, 'utf16le').swap16(),
  };
  for (const [name, bytes] of Object.entries(files)) {
    it(`reads ${name}, with a byte-order mark and CRLF`, async () => {
      const cluster = await emptyCluster();
      await cluster.run(temporaryProject({ [name]: bytes }).path(name));
      assert.equal(await cluster.call('/', {}), 'Grüezi, world, from saved');
    });
  }
});
