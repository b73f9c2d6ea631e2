import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { Argument, Command } from 'commander';
import type { Findings, Settings } from './figures.js';
import { isolateFromNetwork } from './ray.js';
import { measureActors } from './suites/actors.js';
import { measureDirectLane } from './suites/direct.js';
import { measureGrowth } from './suites/growth.js';
import { measureJobs } from './suites/jobs.js';
import { compareWithLastRelease } from './suites/last-release.js';
import { measureLiveTraffic } from './suites/live.js';
import { measureVoiceModel } from './suites/models.js';
import { compareWithPeers } from './suites/peers.js';
import { comparePython } from './suites/python.js';
import { measureStart } from './suites/start.js';
import { measureSteadiness } from './suites/steadiness.js';

const PAGE = new URL('../docs/performance.md', import.meta.url);
const CHART = new URL('../docs/performance.svg', import.meta.url);

const SUITES: Record<string, (settings: Settings) => Promise<Findings>> = {
  peers: compareWithPeers,
  direct: measureDirectLane,
  python: comparePython,
  release: compareWithLastRelease,
  voice: measureVoiceModel,
  actors: measureActors,
  jobs: measureJobs,
  live: measureLiveTraffic,
  growth: measureGrowth,
  start: measureStart,
  steadiness: measureSteadiness,
};

function publish(suite: string, { markdown, svg }: Findings): void {
  const section = new RegExp(`(<!-- ${suite} -->\\n).*?(<!-- /${suite} -->)`, 's');
  writeFileSync(PAGE, readFileSync(PAGE, 'utf8').replace(section, `$1${markdown}\n$2`));
  if (svg) writeFileSync(CHART, svg);
}

const program = new Command('npm run bench --')
  .addArgument(new Argument('[suites...]', 'default: all').choices(Object.keys(SUITES)))
  .option('--rounds <n>', 'measurements of each figure', Number, 3)
  .option('--seconds <n>', 'the length of each', Number, 5)
  .option('--no-ray', 'in the python suite, measure Troupe alone')
  .option('--write', 'put the results in docs/performance.md')
  .parse();
const settings = program.opts<Settings & { write?: boolean }>();

if (process.platform !== 'linux' || spawnSync('wrk', ['--version']).error) {
  program.error('The benchmark needs Linux and wrk. On Debian: sudo apt-get install wrk');
}
isolateFromNetwork();

console.log(`Node.js ${process.version} on ${cpus().length} × ${cpus()[0]?.model}`);
for (const [name, run] of Object.entries(SUITES)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  const findings = await run(settings);
  console.log(`\n${name}\n\n${findings.markdown}`);
  if (settings.write) publish(name, findings);
}
