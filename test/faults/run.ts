// `npm run test:faults -- [--seed 1] [--minutes 10] [--only NATS] [--partition]`; see docs/fault-run.md.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '@troupe/shared/errors/thrown';
import { Command, InvalidArgumentError, Option } from 'commander';
import { CLI, closeAll } from '../support/index.js';
import { ABUSES } from './ledger/abuses.js';
import { CANARIES } from './ledger/canaries.js';
import { runFaults, type Verdict } from './ledger/fault-run.js';
import { FAULTS, PARTITION } from './ledger/faults.js';
import { HOT_KEY } from './ledger/hot-key.js';
import { LONG_WORK } from './ledger/long-work.js';
import { Network } from './ledger/network.js';
import { PLANNED_CHANGES } from './ledger/planned-changes.js';

const SHOWN_VIOLATIONS = 20;

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const program: Command = new Command('npm run test:faults --')
  .option('--seed <n>', 'fixes the order of the steps, their targets and the load', positive, 1)
  .option('--minutes <n>', 'repeat the steps for this long (default: each step once)', positive)
  .option('--only <pattern>', 'only the steps whose names match')
  .option('--partition', 'cut a node off, among planned changes; needs root and iproute2')
  .addOption(new Option('--network <name>', 'the namespaces that it is run in').hideHelp())
  .parse();
const flags = program.opts<{
  seed: number;
  minutes?: number;
  only?: string;
  partition?: boolean;
  network?: string;
}>();

/** Makes the namespaces, and runs this same command inside the near one. */
async function runInNamespaces(): Promise<number> {
  const network = new Network(`troupe-faults-${process.pid}`);
  process.once('exit', () => network.remove());
  try {
    network.create();
  } catch (error) {
    program.error(`--partition needs root, and \`ip\` from iproute2. ${messageOf(error)}`);
  }
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const [command, ...args] = [...network.onNearSide, ...again, '--network', network.name];
  const child = spawn(command!, args, { stdio: 'inherit' });
  process.once('exit', () => child.kill());
  return (await once(child, 'exit'))[0] ?? 1;
}

function saveEvidence({ entries, rig: { cluster, agents } }: Verdict): string {
  const folder = mkdtempSync(join(tmpdir(), 'troupe-faults-'));
  for (const [index, { args, output }] of [...cluster.processes, ...agents.values()].entries()) {
    const role = args.find((arg) => /^(controller|agent|proxy)$/.test(arg));
    writeFileSync(join(folder, `${role}-${index}.log`), output);
  }
  writeFileSync(join(folder, 'ledger.jsonl'), entries.map((one) => JSON.stringify(one)).join('\n'));
  return folder;
}

async function run(): Promise<number> {
  const { seed, minutes, only = '' } = flags;
  const network = flags.network === undefined ? undefined : new Network(flags.network);
  const faults = network
    ? [PARTITION, PARTITION, PARTITION]
    : [...FAULTS, ...HOT_KEY, ...ABUSES, ...LONG_WORK, ...CANARIES];
  const steps = [...faults, ...PLANNED_CHANGES].filter(({ name }) => name.match(only));
  if (steps.length === 0) program.error(`No step's name matches "${only}".`);
  const verdict = await runFaults({
    seed,
    steps,
    network,
    durationMs: minutes && minutes * 60_000,
    onEpisode: ({ name, durationMs = 0 }) =>
      console.error(`${new Date().toISOString()}  ${name}, ${(durationMs / 1000).toFixed(1)} s`),
  });
  const { violations, figures } = verdict;
  console.log(`\n${figures}\nSeed ${seed}: ${violations.length} violations`);
  if (violations.length === 0) return 0;
  for (const violation of violations.slice(0, SHOWN_VIOLATIONS)) console.log(`  ${violation}`);
  console.log(`The ledger and the logs are in ${saveEvidence(verdict)}`);
  return 1;
}

if (!existsSync(CLI)) program.error('Run `npm run build` first.');
const code = await (flags.partition && !flags.network ? runInNamespaces() : run());
await closeAll();
process.exit(code);
