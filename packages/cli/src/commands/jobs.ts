import { JOB_STATUSES, type JobDetails, type JobStatus } from '@troupe/protocol/jobs/job';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { type Command, Option } from 'commander';
import { inertJson, print } from '../actors/terminal.js';
import { AdminClient } from '../client/admin-client.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';
import { printJobs } from '../jobs/print-jobs.js';
import { StoredJobs } from '../jobs/stored-jobs.js';

type Flags = ClientFlags & { json?: boolean; status?: JobStatus };

export function addJobs(program: Command): void {
  const jobs = program.command('jobs').description('look at, cancel and retry jobs');
  withExamples(jobs, 'troupe jobs list --status failed', 'troupe jobs retry <id>');

  function add(name: string, description: string, ...examples: string[]): Command {
    const command = jobs.command(name).description(description);
    const lines = examples.map((example) => `troupe jobs ${name} ${example}`);
    return withExamples(withClientFlags(command), ...lines);
  }
  const addForOne = (name: string, description: string): Command =>
    add(name, description, '<id>')
      .argument('<id>', 'as its submission or `troupe jobs list` gave it')
      .option('--json', 'print the job as JSON');

  add('list', 'print jobs, one a line', '--status failed', 'films/Videos --json')
    .argument('[deployment]', 'its name, or application/name; it need not be deployed any more')
    .addOption(new Option('--status <status>', 'only those with it').choices(JOB_STATUSES))
    .option('--json', 'print them as a JSON array')
    .action(list);
  addForOne('get', 'print a job as JSON, with its progress or its error').action(get);
  addForOne('cancel', 'cancel a job that waits or runs').action(cancel);
  addForOne('retry', 'queue a failed or cancelled job again, with all its retries').action(retry);
}

const connect = (flags: Flags): Promise<StoredJobs> => StoredJobs.open(AdminClient.connect(flags));

async function list(typed: string | undefined, flags: Flags): Promise<void> {
  const jobs = await connect(flags);
  const fields = await jobs.fieldsOf(typed);
  const pages = jobs.pages(fields, flags.status ? [flags.status] : JOB_STATUSES);
  const count = await printJobs(pages, fields, flags.json === true);
  if (count > 0 || flags.json) return;
  const kind = flags.status ? `${flags.status} jobs` : 'jobs';
  console.error(typed ? `${typed} has no ${kind}.` : `There are no ${kind}.`);
}

async function get(id: string, flags: Flags): Promise<void> {
  await printJson(await (await connect(flags)).get(id));
}

async function cancel(id: string, flags: Flags): Promise<void> {
  const job = await (await connect(flags)).cancel(id);
  if (job.status !== 'cancelled') {
    throw new OperatorError(`The job ${id} has already ${job.status}. Nothing changed.`);
  }
  if (flags.json) await printJson(job);
  else console.log(`Cancelled the job ${id}`);
}

async function retry(id: string, flags: Flags): Promise<void> {
  const job = await (await connect(flags)).retry(id);
  if (flags.json) await printJson(job);
  else console.log(`Queued the job ${id} again`);
}

function printJson(job: JobDetails): Promise<boolean> {
  return print(`${inertJson(job, 2)}\n`);
}
