import { setTimeout as sleep } from 'node:timers/promises';
import { wantsColor } from '@troupe/shared/log/format';
import type { Command } from 'commander';
import { AdminClient, ControllerUnavailable } from '../client/admin-client.js';
import { formatStatus } from '../client/format-status.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

const WATCH_PERIOD_MS = 500;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export function addStatus(program: Command): void {
  const command = program
    .command('status')
    .description('show applications, deployments and replicas, and why each is as it is')
    .option('--json', 'print JSON; with --watch, one line for each change')
    .option('--watch', 'keep it up to date')
    .action(status);
  withClientFlags(command);
  withExamples(command, 'troupe status --watch');
}

async function status(flags: ClientFlags & { json?: boolean; watch?: boolean }): Promise<void> {
  const { stdout } = process;
  const client = AdminClient.connect(flags);
  const read = async (): Promise<string> => {
    const now = await client.status();
    if (flags.json) return JSON.stringify(now, undefined, flags.watch ? 0 : 2);
    return formatStatus(now, wantsColor(stdout));
  };
  const redraws = flags.watch && stdout.isTTY && !flags.json;
  let shown = '';
  let text = await read();
  while (stdout.writable) {
    if (text !== shown) stdout.write(`${redraws ? CLEAR_SCREEN : ''}${text}\n`);
    if (!flags.watch) return;
    shown = text;
    await sleep(WATCH_PERIOD_MS);
    text = await read().catch((error: unknown) => {
      if (!(error instanceof ControllerUnavailable)) throw error;
      return flags.json ? shown : 'The controller is not answering. Still trying.';
    });
  }
}
