import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { makeReport, REPORT_FILE, UPDATE_COMMAND } from './report.js';

describe('the report of the public surface', () => {
  it('matches the build', async () => {
    const advice = `The public surface has changed. If that is meant, run: ${UPDATE_COMMAND}`;
    assert.equal(await makeReport(), readFileSync(REPORT_FILE, 'utf8'), advice);
  });
});
