import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

describe('the types of api()', () => {
  it('follow the schemas into the handler, and through a handle', () => {
    const file = fileURLToPath(new URL('api-types.ts', import.meta.url));
    const flags =
      '--ignoreConfig --noEmit --strict --skipLibCheck --lib es2024 --module nodenext --types node';
    const { status, stdout } = spawnSync('npx', ['tsc', ...flags.split(' '), file], {
      encoding: 'utf8',
    });
    assert.equal(status, 0, stdout);
  });
});
