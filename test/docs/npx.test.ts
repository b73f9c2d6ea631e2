import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/index.js';

/** Outside a project, these would fetch and run a package called `troupe`, which is not ours. */
const FETCHES = /\b(?:npx|npm exec|bunx|dlx)(?:\s+(?!--no-install\b)-[\w=-]+)*\s+troupe(?![\w-])/;

function textFilesIn(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (/^(\..*|node_modules|dist|test)$/.test(entry.name)) return [];
    if (entry.isDirectory()) return textFilesIn(path);
    return /\.(md|tsx?|mjs|ya?ml|html)$/.test(entry.name) ? [path] : [];
  });
}

describe('a command that Troupe tells its users to run', () => {
  it('never lets npx fetch a package', () => {
    assert.match('npx -y troupe run', FETCHES);
    assert.doesNotMatch('npx --no-install troupe run', FETCHES);
    const files = ['docs', 'examples', 'packages'].flatMap(textFilesIn);
    const offenders = ['README.md', 'CONTRIBUTING.md', ...files].filter((path) =>
      // In source, a line break may be written as an escape just ahead of the command.
      FETCHES.test(readFileSync(join(ROOT, path), 'utf8').replaceAll('\\n', ' ')),
    );
    assert.deepEqual(offenders, []);
  });
});
