import type { ReleaseSummary } from '@troupe/protocol/control/status';
import { plainText } from '@troupe/shared/log/format';
import type { Command } from 'commander';
import { inertJson } from '../actors/terminal.js';
import { AdminClient } from '../client/admin-client.js';
import { findApplication } from '../client/find-application.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

const HEADINGS = ['RELEASE', 'ROLE', 'DEPLOYED', 'COMMIT', 'MESSAGE'];
const SHORT_COMMIT_LENGTH = 8;

export function addReleases(program: Command): void {
  const command = program
    .command('releases')
    .description("list an application's kept releases, and where each came from")
    .argument('[application]', 'which one (default: the only one, else "default")')
    .option('--json', 'print an array, with whole commit hashes')
    .action(listReleases);
  withClientFlags(command);
  withExamples(command, 'troupe releases reviews');
}

async function listReleases(
  application: string | undefined,
  flags: ClientFlags & { json?: true },
): Promise<void> {
  const client = AdminClient.connect(flags);
  await client.requireUpgraded('list releases');
  const releases = await client.releases(findApplication(await client.status(), application).name);
  console.log(
    flags.json ? inertJson(releases, 2) : formatTable([HEADINGS, ...releases.map(rowOf)]),
  );
}

function formatTable(rows: readonly string[][]): string {
  const widthOf = (column: number): number =>
    Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map((row) =>
    row.map((cell, column) => cell.padEnd(widthOf(column))).join('  '),
  );
  return lines.map((line) => plainText(line).trimEnd()).join('\n');
}

function rowOf({ id, role, time, commit, dirty, message }: ReleaseSummary): string[] {
  return [
    id,
    role,
    time?.replace(/\.\d+Z$/, 'Z') ?? '-',
    commit ? commit.slice(0, SHORT_COMMIT_LENGTH) + (dirty ? '-dirty' : '') : '-',
    message?.replace(/\s+/g, ' ') ?? '',
  ];
}
