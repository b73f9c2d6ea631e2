import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadScript } from '../src/process/code-cache.js';

describe('the code cache', () => {
  let root: string;
  let folder: string;
  beforeEach(() => {
    root = fs.mkdtempSync(join(tmpdir(), 'troupe-test-'));
    folder = join(root, 'cache');
  });
  afterEach(() => fs.rmSync(root, { recursive: true }));

  const kept = (): string[] => fs.readdirSync(folder).map((name) => join(folder, name));

  /** Runs a script that gives `answer`, and says whether V8 took it from the cache. */
  function isCached(answer = 1): boolean {
    const file = join(root, 'script.cjs');
    fs.writeFileSync(file, `(() => ${answer})()`);
    const script = loadScript(file, folder);
    assert.equal(script.runInThisContext(), answer);
    return script.cachedDataRejected === false;
  }

  it('serves the second load, from a folder that only its user can enter', () => {
    assert.deepEqual([isCached(), isCached()], [false, true]);
    assert.equal(fs.statSync(folder).mode & 0o777, 0o700);
  });

  it('is not used for another script of the same name and length', () => {
    assert.deepEqual([isCached(1), isCached(2)], [false, false]);
  });

  it('replaces a file that is empty, cut short or changed', () => {
    isCached();
    const [file] = kept() as [string];
    const whole = fs.readFileSync(file);
    for (const damaged of ['', whole.subarray(0, -8), Buffer.from(whole).fill(255, 80)]) {
      fs.writeFileSync(file, damaged);
      assert.deepEqual([isCached(), isCached()], [false, true]);
    }
  });

  it('is neither read nor written where others can write', () => {
    isCached();
    for (const open of [folder, root]) {
      fs.chmodSync(open, 0o777);
      assert.deepEqual([isCached(1), isCached(2), kept().length], [false, false, 1]);
      fs.chmodSync(open, 0o700);
    }
  });

  it('is left out if a link or a file has its name, or there is no temporary folder', () => {
    fs.symlinkSync(root, folder);
    for (folder of [folder, join(root, 'script.cjs'), join(root, 'missing', 'cache')]) {
      assert.deepEqual([isCached(), isCached()], [false, false]);
    }
  });

  it('keeps the newest 100 files', () => {
    isCached();
    const [oldest] = kept() as [string];
    fs.utimesSync(oldest, 0, 0);
    for (let answer = 2; answer <= 101; answer++) isCached(answer);
    assert.deepEqual([kept().length, fs.existsSync(oldest)], [100, false]);
  });
});
