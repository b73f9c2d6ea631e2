// `npm run test:kubernetes`: the Helm chart on a real control plane, in a network of its own.
import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { provideFromCondaForge, stop, works } from './conda-forge.mjs';
import { prepareClone } from './prepare-clone.mjs';
import { ROOT } from './root.mjs';
import { provideTools } from './test-tools.mjs';

const PREFIX = join(ROOT, '.tools', 'kubernetes');
const COMMANDS = ['etcd', 'helm', 'kubectl', 'kube-apiserver', 'kube-controller-manager'];
/** It has no route out, so nothing that runs in it can reach a cluster of yours. */
const OWN_NETWORK = ['--map-root-user', '--net'];

process.env.PATH = [join(PREFIX, 'bin'), provideTools()].join(delimiter);
if (!works('unshare', [...OWN_NETWORK, 'ip', 'link', 'add', 'name', 'pods', 'type', 'bridge'])) {
  stop('These tests need Linux, iproute2, and root or the right to make user namespaces.');
}
provideFromCondaForge({
  prefix: PREFIX,
  packages: ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'kubernetes-helm=4', 'etcd'],
  isThere: () => COMMANDS.every((command) => works(join(PREFIX, 'bin', command), ['--help'])),
  need: `These tests need ${COMMANDS.join(', ')} in ${PREFIX}/bin. Install micromamba`,
});
prepareClone();
const mocha = [join(ROOT, 'node_modules/.bin/mocha'), 'test/kubernetes/*.test.ts'];
const { status } = spawnSync('unshare', [...OWN_NETWORK, ...mocha, ...process.argv.slice(2)], {
  cwd: ROOT,
  stdio: 'inherit',
});
process.exitCode = status ?? 1;
