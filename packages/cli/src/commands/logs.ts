import { setTimeout as sleep } from 'node:timers/promises';
import { formatLogRecord, wantsColor } from '@troupe/shared/log-format';
import type { Command } from 'commander';
import { AdminClient } from '../client/admin-client.js';
import { findDeployment } from '../client/find-deployment.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

const FOLLOW_PERIOD_MS = 250;

interface LogsFlags extends ClientFlags {
  follow?: boolean;
  replica?: string;
  requestId?: string;
}

export function addLogs(program: Command): void {
  const command = program
    .command('logs')
    .description('print what replicas have logged, on every node')
    .argument('[deployment]', 'its name, or application/name')
    .option('-f, --follow', 'keep printing new lines')
    .option('--replica <id>', 'only this replica')
    .option('--request-id <id>', 'only this request')
    .action(logs);
  withClientFlags(command);
  withExamples(command, 'troupe logs Scorer -f');
}

async function logs(typed: string | undefined, flags: LogsFlags): Promise<void> {
  const client = AdminClient.connect(flags);
  const query = new URLSearchParams();
  if (typed) {
    const { application, deployment } = findDeployment(await client.status(), typed);
    query.set('application', application);
    query.set('deployment', deployment);
  }
  if (flags.replica) query.set('replica', flags.replica);
  if (flags.requestId) query.set('requestId', flags.requestId);
  for (; ; await sleep(FOLLOW_PERIOD_MS)) {
    const { records, cursor } = await client.logs(query);
    for (const record of records) console.log(formatLogRecord(record, wantsColor(process.stdout)));
    if (!flags.follow) return;
    query.set('after', cursor);
  }
}
