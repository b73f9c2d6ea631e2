import assert from 'node:assert/strict';
import { CanaryProject } from '../apps/canary/project.js';
import { startCluster, succeed } from '../support/index.js';

describe('troupe releases', function () {
  this.timeout(120_000);

  it("gives each release's role, time, commit and message", async () => {
    const cluster = await startCluster();
    const project = new CanaryProject();
    const git = (...args: string[]) => succeed('git', ['-C', project.folder.root, ...args]);
    const began = Date.now();
    await cluster.command(project.deploy({ version: 1 }));

    const message = 'Use <b>&to=1 "ü"\n\u001b[31mred';
    const second = project.deploy({ version: 2 }, '--message', message);
    await git('init');
    await git('add', '.');
    const author = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'];
    await git(...author.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'First');
    const commit = (await git('rev-parse', 'HEAD')).trim();
    await cluster.command(second);

    const broken = await cluster.cli(
      project.deploy({ version: 3, broken: true }, '--canary', '10'),
    );
    assert.equal(broken.code, 1);
    assert.match(broken.stderr, /is still serving.*the weights are missing/s);

    const releases = JSON.parse(await cluster.command(['releases', '--json']));
    assert.deepEqual(
      releases.map(({ id: _id, time: _time, ...rest }) => rest),
      [
        { role: 'failed', commit, dirty: true, message: null },
        { role: 'serving', commit, dirty: false, message },
        { role: 'earlier', commit: null, dirty: false, message: null },
      ],
    );
    const times = [...releases.map(({ time }) => Date.parse(time)), began];
    assert.deepEqual(times, times.toSorted().reverse());

    const lines = (await cluster.command(['releases', 'shop'])).trimEnd().split('\n');
    assert.equal(lines.length, 4);
    assert.match(
      lines[1]!,
      new RegExp(`^${releases[0].id}  failed .*${commit.slice(0, 8)}-dirty$`),
    );
    assert.match(lines[2]!, /Use <b>&to=1 "ü" red$/);
  });
});
