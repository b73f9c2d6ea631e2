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
export async function describeCommands(): Promise<string[]> {
  const root = await readHelp();
  const names = root.rows.flatMap(([term]) => /^(?!help)[a-z][\w-]*/.exec(term!) ?? []).sort();
  const helps = [root, ...(await Promise.all(names.map((name) => readHelp(name))))];
  return helps.flatMap(({ usage, rows }) => [
    usage,
    ...rows
      .filter(([term]) => term!.startsWith('-') && term !== '-h, --help')
      .map(([term, text = '']) => {
        const facts = text.match(/\((choices|default|env): .*?\)/g) ?? [];
        return `  ${[term, ...facts].join(' ')}`;
      })
      .sort(),
  ]);
}
