// `npm test`: from a fresh clone to one line of totals.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { prepareClone } from './prepare-clone.mjs';
import { providePython } from './python-tools.mjs';
import { ROOT } from './root.mjs';
import { provideTools } from './test-tools.mjs';

/** A line of mocha's summary, after turbo's `package:task:` prefix. */
const SUMMARY = /^\S+: {3}(\d+) (passing \(\w+\)|failing)$/;
// More files than cores, since the fault tests spend most of their time waiting.
const jobs = Math.min(2 * availableParallelism(), 8);

const totals = { passed: 0, failed: 0 };

async function runTask(args, env) {
  let sawFailure = false;
  const turbo = spawn(
    join(ROOT, 'node_modules/.bin/turbo'),
    ['run', '--log-prefix=task', ...args],
    {
      cwd: ROOT,
      env: { ...env, TURBO_TELEMETRY_DISABLED: '1' },
      stdio: ['ignore', 'pipe', 'inherit'],
    },
  );
  createInterface({ input: turbo.stdout }).on('line', (line) => {
    console.log(line);
    const [, count, outcome] = SUMMARY.exec(stripVTControlCharacters(line)) ?? [];
    if (count) totals[outcome === 'failing' ? 'failed' : 'passed'] += Number(count);
    sawFailure ||= outcome === 'failing';
  });
  const [code] = await once(turbo, 'close');
  // A file that does not load ends mocha with no summary. That must not read as "0 failed".
  if (code !== 0 && !sawFailure) totals.failed++;
}

prepareClone();
const env = { ...process.env, PATH: provideTools() };
providePython();
if (process.argv.includes('--setup-only')) process.exit();
// These mostly wait out real timeouts, so they share the time of the others.
const patient = runTask(['//#test:patient', '--log-order=grouped'], env);
// One mocha runs all the packages' tests: one for each would load the same sources 13 times.
for (const task of ['//#test:packages', '//#test:system']) {
  await runTask([task, '--log-order=stream', '--', `--jobs=${jobs}`], env);
}
await patient;

console.log(`\n${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.failed === 0 && totals.passed > 0 ? 0 : 1;
