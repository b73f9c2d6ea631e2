import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { METRICS } from '@troupe/shared/metrics/catalogue';
import { ROOT, succeed } from '../support/index.js';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const promtool = (...args: string[]) => succeed('promtool', args, { cwd: join(ROOT, 'deploy') });

describe('the alert rules', () => {
  const rules = read('deploy/alerts.yml');
  const metrics = Object.values(METRICS).map(({ name }) => name);

  it('are valid, and fire when they should and not otherwise', async () => {
    await promtool('check', 'rules', 'alerts.yml');
    await promtool('test', 'rules', 'alerts.test.yml');
  });

  it('use only metrics that exist', () => {
    const series = Object.values(METRICS).map(({ name, type }) =>
      type === 'histogram' ? `${name}_count` : name,
    );
    for (const name of rules.match(/troupe_\w+/g)!) assert.ok(series.includes(name), name);
  });

  it('are each tested and documented, and so is every metric documented', () => {
    const [tests, manual] = [read('deploy/alerts.test.yml'), read('docs/observability.md')];
    for (const name of rules.match(/(?<=alert: )\w+/g)!) {
      assert.ok(tests.includes(name) && manual.includes(name), name);
    }
    for (const name of metrics) assert.ok(manual.includes(`\`${name}\``), name);
  });
});
