import type { Command } from 'commander';
import { findActors } from '../actors/find-actors.js';
import { countKeys, inertJson } from '../actors/terminal.js';
import { AdminClient } from '../client/admin-client.js';
import { type ClientFlags, withClientFlags, withExamples } from '../flags.js';

type Flags = ClientFlags & { json?: boolean; overwrite?: boolean; quoted?: boolean };

export function addActors(program: Command): void {
  const actors = program
    .command('actors')
    .description("look at, back up and change actors' stored state");
  withExamples(actors, 'troupe actors get Cart ada', 'troupe actors export Cart > carts.ndjson');

  function add(name: string, description: string, ...examples: string[]): Command {
    const command = actors
      .command(name)
      .description(description)
      .argument('<deployment>', 'its name, or application/name; it need not be deployed any more');
    const lines = examples.map((example) => `troupe actors ${name} ${example}`);
    return withExamples(withClientFlags(command), ...lines);
  }

  add('list', 'print the keys that have state', 'shop/Cart')
    .option('--json', 'print them as a JSON array')
    .action(list);
  withKey(add('get', "print a key's state as JSON", 'Cart ada')).action(get);
  withKey(add('delete', "remove a key's state", 'Cart ada')).action(remove);
  add('export', 'print every key and its state as NDJSON', 'Cart > carts.ndjson').action(exportAll);
  add('import', 'store the NDJSON of an export, from standard input', 'Cart < carts.ndjson')
    .option('--overwrite', 'replace the state of keys that exist')
    .action(importAll);
}

function withKey(command: Command): Command {
  return command
    .argument('<key>', 'put -- before one that starts with a dash')
    .option('--quoted', 'the key is a JSON string, as list prints an unusual one');
}

/** On demand, so that other commands do not load the codec. */
const printing = () => import('../actors/print-states.js');

async function list(typed: string, flags: Flags): Promise<void> {
  const actors = await findActors(AdminClient.connect(flags), typed);
  await (await printing()).printKeys(actors, flags.json === true);
}

async function get(typed: string, text: string, flags: Flags, command: Command): Promise<void> {
  const key = flags.quoted ? unquote(text, command) : text;
  const actors = await findActors(AdminClient.connect(flags), typed);
  await (await printing()).printState(actors, key);
}

async function remove(typed: string, text: string, flags: Flags, command: Command): Promise<void> {
  const key = flags.quoted ? unquote(text, command) : text;
  const actors = await findActors(AdminClient.connect(flags), typed);
  // A mistyped key must not look like one that was deleted.
  await actors.recordOf(key);
  await actors.write([{ key, record: null }], true, console.error);
  console.log(`Deleted the state of ${inertJson(key)} from ${actors.name}`);
}

async function exportAll(typed: string, flags: Flags): Promise<void> {
  const actors = await findActors(AdminClient.connect(flags), typed);
  await (await printing()).printExport(actors);
}

async function importAll(typed: string, flags: Flags, command: Command): Promise<void> {
  if (process.stdin.isTTY) command.error('Give the NDJSON on standard input: add < file.ndjson');
  const actors = await findActors(AdminClient.connect(flags), typed, { mayBeNew: true });
  const { importStates } = await import('../actors/import-states.js');
  const count = await importStates(actors, process.stdin, flags.overwrite === true);
  console.log(`Imported ${countKeys(count)} into ${actors.name}`);
}

function unquote(text: string, command: Command): string {
  try {
    if (text.startsWith('"')) return JSON.parse(text);
  } catch {
    // It gets the same advice as a key with no quotes.
  }
  return command.error(`With --quoted, the key must be a JSON string, such as '"a\\tb"'.`);
}
