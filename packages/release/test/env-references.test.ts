import assert from 'node:assert/strict';
import { parseRelease } from '../src/spec/parse-requests.js';
import { described, releaseOf } from './manifests.js';

const withEnv = (env, more = {}) => releaseOf([described('A', { options: { env } })], more);

describe('references in env', () => {
  it('are kept as they are, and mark only the deployment that has them', () => {
    const env = { KEY: { fromEnv: 'NAME' }, PEM: { fromFile: '/run/key' }, MODE: 'fast' };
    const { release } = releaseOf([described('A', { options: { env } }), described('B')]);
    const [a, b] = parseRelease(JSON.parse(JSON.stringify(release))).deployments;
    assert.deepEqual([a!.env, a!.uses, 'uses' in b!], [env, ['env-references'], false]);
  });

  it('replace the value in the code whole, and are replaced whole', () => {
    const overridden = (KEY) =>
      withEnv({ KEY: { fromEnv: 'NAME' } }, { overrides: [{ name: 'A', env: { KEY } }] }).release
        .deployments[0]!;
    assert.deepEqual(overridden({ fromFile: '/key' }).env, { KEY: { fromFile: '/key' } });
    assert.equal(overridden('text').uses, undefined);
  });

  it('are refused when they are malformed, with no value quoted', () => {
    for (const [KEY, cause] of [
      [{ fromenv: 'sk-secret' }, /must be text, { fromEnv: "NAME" } or { fromFile: "\/path" }/],
      [{ fromEnv: 'A', fromFile: '/sk-secret' }, /"env.KEY"/],
      [{ fromEnv: 'KEY=sk-secret' }, /bare name of a variable/],
      [{ fromEnv: '$KEY' }, /bare name of a variable/],
      [{ fromFile: '' }, /path of a file/],
    ] as const) {
      assert.throws(
        () => withEnv({ KEY }),
        ({ message }) => cause.test(message) && !message.includes('sk-secret'),
      );
    }
  });

  it('are suggested for a value that looks like a placeholder, which stays as it is', () => {
    const placeholder = (name) => `$\{${name}}`;
    const env = { A: placeholder('ONE'), B: `hunter2 ${placeholder('TWO:-x')}`, C: 'pa$$word{}' };
    const { release, warnings } = withEnv(env);
    assert.deepEqual(release.deployments[0]!.env, env);
    assert.equal(warnings.length, 2);
    assert.match(warnings[0]!, /"env.A" in deployment A .* { fromEnv: "ONE" }/);
    assert.doesNotMatch(warnings[1]!, /hunter2/);
  });
});

describe('the features that a release uses', () => {
  it('come from its files and from each deployment', () => {
    const manifest = [described('A', { uses: ['middleware'] }), described('B')];
    const { release } = releaseOf(manifest, { uses: ['workspaces'] });
    assert.deepEqual(
      release.deployments.map(({ uses }) => uses),
      [['middleware', 'workspaces'], ['workspaces']],
    );
  });

  it('must all be known to the controller', () => {
    const { release } = withEnv({}, { uses: ['time-travel'] });
    assert.throws(() => parseRelease(release), /Troupe does not have. Upgrade it/);
  });
});
