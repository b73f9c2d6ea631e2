import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type Cluster,
  emptyCluster,
  eventually,
  succeed,
  TemporaryFolder,
  type TroupeProcess,
} from '../support/index.js';
import { Project } from './project.js';
import { NEW, OLD, useLastRelease, type Version } from './versions.js';

/**
 * A machine on which Troupe comes from npm. npm installs only Troupe's own files: its dependencies
 * are linked in a folder above, which spares a download of them all for each version.
 */
class Machine {
  readonly #folder = new TemporaryFolder({ 'project/package.json': '{}' });
  readonly cli = this.#folder.path('project/node_modules/troupe-serve/dist/troupe.js');

  /** The tarball is made with tar, because `npm pack` would rebuild dist/ under other tests. */
  async install({ name, root }: Version): Promise<void> {
    const folder = this.#folder;
    const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
    folder.write({ [`${name}/package.json`]: JSON.stringify({ ...manifest, dependencies: {} }) });
    cpSync(join(root, 'dist'), folder.path(name, 'dist'), { recursive: true });
    for (const dependency of Object.keys(manifest.dependencies)) {
      const link = folder.path('node_modules', dependency);
      mkdirSync(dirname(link), { recursive: true });
      rmSync(link, { force: true });
      symlinkSync(join(root, 'node_modules', dependency), link);
    }
    await succeed('tar', ['-czf', `${name}.tgz`, name], { cwd: folder.root });
    const quietly = ['--ignore-scripts', '--offline', '--no-audit', '--no-fund'];
    await succeed('npm', ['install', `../${name}.tgz`, ...quietly], {
      cwd: folder.path('project'),
    });
  }
}

/** Both versions are installed at one path, so only its content tells a replica's script apart. */
async function answersFrom(cluster: Cluster, { root }: Version): Promise<void> {
  const script = readFileSync(join(root, 'dist/replica.js'));
  const expected = createHash('sha256').update(script).digest('hex');
  const { troupe, callee } = await cluster.call('/echo', { key: 'ada' });
  assert.deepEqual([troupe.digest, callee.digest], [expected, expected]);
}

function numberOf({ root }: Version): string {
  return JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).version;
}

describe('npm install under a running agent', function () {
  this.timeout(600_000);
  useLastRelease();

  it('leaves replicas running, and starts later ones from the installed version', async () => {
    const machine = new Machine();
    const project = new Project();
    const cluster = await emptyCluster({ transport: 'nats' });
    let count = 0;

    const installUnder = async (agent: TroupeProcess, running: Version, installed: Version) => {
      const warning = RegExp(`running agent of ${numberOf(running)}.* Restart the agent`);
      await eventually(() => answersFrom(cluster, running));
      await machine.install(installed);
      await answersFrom(cluster, running);
      assert.equal((await cluster.call('/add', { key: 'ada' })).count, ++count);

      await cluster.command(['deploy', project.edition(installed.name)]);
      await eventually(() => answersFrom(cluster, installed));
      assert.equal((await cluster.call('/add', { key: 'ada' })).count, ++count);
      await eventually(() => cluster.logs.some(({ message }) => warning.test(message)));
      assert.doesNotMatch(agent.output, /"level":"error"/);
    };

    await Promise.all([machine.install(OLD), cluster.controller(), cluster.proxy()]);
    const agent = await cluster.agent('a', { cli: machine.cli });
    await cluster.command(['deploy', project.edition('first')]);
    await installUnder(agent, OLD, NEW);

    assert.equal((await agent.stop()).code, 0);
    await installUnder(await cluster.agent('b', { cli: machine.cli }), NEW, OLD);
    await eventually(async () =>
      assert.match(await cluster.command(['status']), /Restart the agent/),
    );
  });
});
