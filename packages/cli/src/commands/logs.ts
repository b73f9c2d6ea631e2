import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatLogRecord, wantsColor } from '@troupe/shared/log/format';
import type { LogRecord } from '@troupe/shared/log/record';
import type { Command } from 'commander';
import { AdminClient, ControllerUnavailable } from '../client/admin-client.js';
import { findDeployment } from '../client/find-deployment.js';
import { type ClientFlags, wholeNumber, withClientFlags, withExamples } from '../flags.js';

const FOLLOW_PERIOD_MS = 250;
const PAGE_RECORDS = 5000;

interface LogsFlags extends ClientFlags {
  follow?: boolean;
  replica?: string;
  requestId?: string;
  tail?: number;
  json?: boolean;
}

export function addLogs(program: Command): void {
  const command = program
    .command('logs')
    .description("print what replicas have logged, and the proxies' access log")
    .argument('[deployment]', 'its name, or application/name')
    .option('-f, --follow', 'keep printing new lines')
    .option('--replica <id>', 'only this replica, which may have ended')
    .option('--request-id <id>', 'only this request: its id, or the first 8 characters')
    .option('-n, --tail <lines>', 'start with only the newest lines', wholeNumber(0, PAGE_RECORDS))
    .option('--json', 'print each record as a line of JSON')
    .action(logs);
  withClientFlags(command);
  withExamples(command, 'troupe logs Scorer -f', 'troupe logs --request-id order-17');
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

  const color = wantsColor(process.stdout);
  const format = (record: LogRecord): string =>
    `${flags.json ? JSON.stringify(record) : formatLogRecord(record, color)}\n`;
  async function* lines(): AsyncGenerator<string> {
    for await (const records of readPages(client, query, flags)) yield records.map(format).join('');
  }
  await pipeline(lines, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // The reader has had enough, as in `troupe logs | head`.
    if (error.code !== 'EPIPE') throw error;
  });
}

async function* readPages(
  client: AdminClient,
  query: URLSearchParams,
  { tail, follow }: LogsFlags,
): AsyncGenerator<LogRecord[]> {
  query.set('limit', `${tail ?? PAGE_RECORDS}`);
  if (tail === undefined) query.set('after', 'start');
  let page = await client.logs(query);
  query.set('limit', `${PAGE_RECORDS}`);
  if (page.records.length === 0 && tail !== 0) {
    console.error(follow ? 'No lines yet. Waiting for some.' : 'No recent lines match.');
  }
  for (;;) {
    if (page.records.length > 0) yield page.records;
    else if (follow) await sleep(FOLLOW_PERIOD_MS);
    if (!follow && (page.records.length === 0 || tail !== undefined)) return;
    query.set('after', page.cursor);
    page = await (follow ? throughOutage(() => client.logs(query)) : client.logs(query));
  }
}

/** Agents keep their newest lines while there is no controller, so waiting loses few or none. */
async function throughOutage<Result>(ask: () => Promise<Result>): Promise<Result> {
  for (let failures = 0; ; failures++) {
    try {
      const result = await ask();
      if (failures > 0) console.error('The controller is back.');
      return result;
    } catch (error) {
      if (!(error instanceof ControllerUnavailable)) throw error;
      if (failures === 0) console.error('Lost the controller. Waiting for it.');
      await sleep(FOLLOW_PERIOD_MS);
    }
  }
}
