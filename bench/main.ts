import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { Argument, Command } from 'commander';
import { ISOLATED, RAY_PYTHON } from './contenders.js';
import type { Findings, Settings } from './figures.js';
import { measureGrowth } from './suites/growth.js';
import { measureJobs } from './suites/jobs.js';
import { compareWithLastRelease } from './suites/last-release.js';
import { measureActors, measureVoiceModel } from './suites/models.js';
import { compareWithPeers } from './suites/peers.js';
import { measureSteadiness } from './suites/steadiness.js';

const PAGE = new URL('../docs/performance.md', import.meta.url);
const CHART = new URL('../docs/performance.svg', import.meta.url);

const SUITES: Record<string, (settings: Settings) => Promise<Findings>> = {
  peers: compareWithPeers,
  release: compareWithLastRelease,
  voice: measureVoiceModel,
  actors: measureActors,
  jobs: measureJobs,
  growth: measureGrowth,
  steadiness: measureSteadiness,
};

/** Ray must not see a network, so where it is installed the whole run moves into one without. */
function rerunIsolated(): void {
  const unshare = [...(process.getuid?.() === 0 ? [] : ['--map-root-user']), '--net'];
  const inside = [...unshare, 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  if (spawnSync('unshare', [...inside, 'true']).status !== 0) return;
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const env = { ...process.env, [ISOLATED]: '1' };
  process.exit(
    spawnSync('unshare', [...inside, ...command], { stdio: 'inherit', env }).status ?? 1,
  );
}

function publish(suite: string, { markdown, svg }: Findings): void {
  const section = new RegExp(`(<!-- ${suite} -->\\n).*?(<!-- /${suite} -->)`, 's');
  writeFileSync(PAGE, readFileSync(PAGE, 'utf8').replace(section, `$1${markdown}\n$2`));
  if (svg) writeFileSync(CHART, svg);
}

const program = new Command('npm run bench --')
  .addArgument(new Argument('[suites...]', 'default: all').choices(Object.keys(SUITES)))
  .option('--rounds <n>', 'measurements of each figure', Number, 3)
  .option('--seconds <n>', 'the length of each', Number, 5)
  .option('--write', 'put the results in docs/performance.md')
  .parse();
const settings = program.opts<Settings & { write?: boolean }>();

if (process.platform !== 'linux' || spawnSync('wrk', ['--version']).error) {
  program.error('The benchmark needs Linux and wrk. On Debian: sudo apt-get install wrk');
}
if (existsSync(RAY_PYTHON) && !process.env[ISOLATED]) rerunIsolated();

console.log(`Node.js ${process.version} on ${cpus().length} × ${cpus()[0]?.model}`);
for (const [name, run] of Object.entries(SUITES)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  const findings = await run(settings);
  console.log(`\n${name}\n\n${findings.markdown}`);
  if (settings.write) publish(name, findings);
}
