import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/index.js';

const PACKAGES = join(ROOT, 'packages');
const read = (...path: string[]) => readFileSync(join(PACKAGES, ...path), 'utf8');

describe('each package', () => {
  it('imports only the packages that its package.json lists', () => {
    const strays = readdirSync(PACKAGES).flatMap((name) => {
      const { dependencies = {} } = JSON.parse(read(name, 'package.json'));
      return readdirSync(join(PACKAGES, name, 'src'), { recursive: true, encoding: 'utf8' })
        .filter((file) => /\.tsx?$/.test(file))
        .flatMap((file) =>
          [...read(name, 'src', file).matchAll(/'(@troupe\/\w+)\//g)]
            .filter(([, imported]) => !(imported in dependencies))
            .map(([, imported]) => `${name}/src/${file} imports ${imported}`),
        );
    });
    assert.deepEqual(strays, []);
  });
});
