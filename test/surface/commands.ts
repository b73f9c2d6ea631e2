import { troupe } from '../support/index.js';

/** The rows of a help text's tables, as term and description, with wrapped lines joined again. */
async function readHelp(...command: string[]): Promise<{ usage: string; rows: string[][] }> {
  const { stdout } = await troupe([...command, '--help']);
  const lines = stdout.replace(/\n {3,}/g, ' ').split('\n');
  const rows = lines.filter((line) => /^ {2}[^$]/.test(line));
  const usage = lines[0]!.replace('Usage: ', '');
  return { usage, rows: rows.map((row) => row.trim().split(/ {2,}/)) };
}

/** Each command with its flags, and their defaults, choices and variables. Wording is left out. */
export async function describeCommands(...command: string[]): Promise<string[]> {
  const { usage, rows } = await readHelp(...command);
  const flags = rows
    .filter(([term]) => term!.startsWith('-') && term !== '-h, --help')
    .map(([term, text = '']) => {
      const facts = text.match(/\((choices|default|env): .*?\)/g) ?? [];
      return `  ${[term, ...facts].join(' ')}`;
    });
  const names = usage.includes('[command]')
    ? rows.flatMap(([term]) => /^(?!help)[a-z][\w-]*/.exec(term!) ?? []).sort()
    : [];
  const below = await Promise.all(names.map((name) => describeCommands(...command, name)));
  return [usage, ...flags.sort(), ...below.flat()];
}
