import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { ROOT, temporaryProject } from '../support/index.js';
import { typeCheck } from '../support/type-check.js';

describe('the built client', () => {
  const bundle = () => readFileSync(join(ROOT, 'dist/client.js'), 'utf8');

  it('is under 10 KB gzipped, even before it is minified', () => {
    const { length } = gzipSync(bundle());
    assert.ok(length < 10_000, `It has ${length} bytes.`);
  });

  it('imports nothing, and uses none of the globals of Node.js', () => {
    assert.doesNotMatch(bundle(), /^import\b|\b(import|require)\(|node:|\b(process|Buffer)\./m);
  });

  const settings = {
    'Node.js': { lib: ['ES2023'] },
    'a browser': { lib: ['ES2023', 'DOM'], types: [], module: 'Preserve' },
  };
  for (const [name, options] of Object.entries(settings)) {
    it(`has types that say what arrives, in a project for ${name}`, async () => {
      const project = temporaryProject({
        'types.ts': readFileSync(join(ROOT, 'test/client/types.ts')),
      });
      mkdirSync(project.path('node_modules'));
      symlinkSync(ROOT, project.path('node_modules/troupe-serve'));
      symlinkSync(join(ROOT, 'node_modules/zod'), project.path('node_modules/zod'));
      // With `declaration`, a type that a user's package could not name is an error.
      assert.equal(
        await typeCheck(project, { ...options, declaration: true, skipLibCheck: true }),
        '',
      );
    });
  }
});
