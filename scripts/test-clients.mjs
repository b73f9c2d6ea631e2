// `npm run test:clients`: real grpcurl and NVIDIA's tritonclient against a running cluster.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { prepareClone } from './prepare-clone.mjs';
import { ROOT } from './root.mjs';
import { provideTools } from './test-tools.mjs';

const PREFIX = join(ROOT, '.tools', 'clients');
const PACKAGES = [
  'python=3.12',
  'tritonclient',
  'geventhttpclient',
  'python-rapidjson',
  'grpcio',
  'protobuf',
  'grpcurl',
];
const INSTALL = [
  'create',
  '-y',
  '-p',
  PREFIX,
  '--override-channels',
  '-c',
  'conda-forge',
  ...PACKAGES,
];

/** Each is taken from its variable, else from PATH, else from PREFIX. */
const CLIENTS = [
  { variable: 'GRPCURL', command: 'grpcurl', probe: ['-version'] },
  {
    variable: 'TRITON_PYTHON',
    command: 'python3',
    probe: ['-c', 'import tritonclient.http, tritonclient.grpc'],
  },
];

function works(command, args) {
  return spawnSync(command, args, { stdio: 'ignore' }).status === 0;
}

function stop(message) {
  console.error(message);
  process.exit(1);
}

function find({ variable, command, probe }) {
  const chosen = process.env[variable];
  if (!chosen) return [command, join(PREFIX, 'bin', command)].find((each) => works(each, probe));
  if (!works(chosen, probe))
    stop(`${variable} is set, but this fails: ${chosen} ${probe.join(' ')}`);
  return chosen;
}

function provideClients() {
  if (!CLIENTS.every(find) && works('micromamba', ['--version'])) {
    console.log('Installing grpcurl and tritonclient from conda-forge into .tools/');
    spawnSync('micromamba', [...INSTALL, '--quiet'], { stdio: 'inherit' });
  }
  const found = CLIENTS.map((client) => [client.variable, find(client)]);
  if (found.some(([, command]) => !command)) {
    stop(
      'These tests need grpcurl, and a python3 that has tritonclient. Put them on PATH, or name ' +
        'them in GRPCURL and TRITON_PYTHON, or run this (conda works too):\n\n' +
        `  micromamba ${INSTALL.join(' ')}\n`,
    );
  }
  return Object.fromEntries(found);
}

const clients = provideClients();
prepareClone();
const { status } = spawnSync(
  join(ROOT, 'node_modules/.bin/mocha'),
  ['test/clients/*.test.ts', ...process.argv.slice(2)],
  { cwd: ROOT, stdio: 'inherit', env: { ...process.env, ...clients, PATH: provideTools() } },
);
process.exitCode = status ?? 1;
