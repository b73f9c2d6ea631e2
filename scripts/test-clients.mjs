// `npm run test:clients`: real grpcurl and NVIDIA's tritonclient against a running cluster.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { provideFromCondaForge, stop, works } from './conda-forge.mjs';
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

/** Each is taken from its variable, else from PATH, else from PREFIX. */
const CLIENTS = [
  { variable: 'GRPCURL', command: 'grpcurl', probe: ['-version'] },
  {
    variable: 'TRITON_PYTHON',
    command: 'python3',
    probe: ['-c', 'import tritonclient.http, tritonclient.grpc'],
  },
];

function find({ variable, command, probe }) {
  const chosen = process.env[variable];
  if (!chosen) return [command, join(PREFIX, 'bin', command)].find((each) => works(each, probe));
  if (!works(chosen, probe))
    stop(`${variable} is set, but this fails: ${chosen} ${probe.join(' ')}`);
  return chosen;
}

provideFromCondaForge({
  prefix: PREFIX,
  packages: PACKAGES,
  isThere: () => CLIENTS.every(find),
  need:
    'These tests need grpcurl, and a python3 that has tritonclient. Put them on PATH, or name ' +
    'them in GRPCURL and TRITON_PYTHON',
});
const clients = Object.fromEntries(CLIENTS.map((client) => [client.variable, find(client)]));
prepareClone();
const { status } = spawnSync(
  join(ROOT, 'node_modules/.bin/mocha'),
  ['test/clients/*.test.ts', ...process.argv.slice(2)],
  { cwd: ROOT, stdio: 'inherit', env: { ...process.env, ...clients, PATH: provideTools() } },
);
process.exitCode = status ?? 1;
