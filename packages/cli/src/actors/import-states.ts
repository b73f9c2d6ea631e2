import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { type Entry, refuseExistingKeys, refuseRepeatedKeys, spoolInput } from './check-import.js';
import { Spool } from './spool.js';
import type { StoredActors } from './stored-actors.js';
import { countKeys, inertJson, Progress } from './terminal.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Checks all of the input, and only then writes. Gives the count of keys. */
export async function importStates(
  actors: StoredActors,
  input: AsyncIterable<Buffer>,
  overwrite: boolean,
): Promise<number> {
  const spool = await Spool.open<Entry>();
  const progress = new Progress();

  async function check(): Promise<number> {
    const count = await spoolInput(input, spool, progress);
    await refuseRepeatedKeys(spool, count);
    if (!overwrite) await refuseExistingKeys(spool, actors, progress);
    return count;
  }

  try {
    const count = await check().catch((error: unknown) => {
      throw new OperatorError(`${messageOf(error)} Nothing was imported.`);
    });
    await writeAll(actors, spool, { count, overwrite, progress });
    return count;
  } finally {
    progress.clear();
    await spool.close();
  }
}

/** One batch at a time, in the input's order, so that a failure can say how far it came. */
async function writeAll(
  actors: StoredActors,
  spool: Spool<Entry>,
  { count, overwrite, progress }: { count: number; overwrite: boolean; progress: Progress },
): Promise<void> {
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = true;
    progress.say('Stopping after the keys that are being written.');
  };
  // Only once, so that a second Ctrl-C ends the process at once.
  for (const signal of STOP_SIGNALS) process.once(signal, interrupt);
  let [done, skipped] = [0, 0];
  try {
    for await (const batch of spool.batches()) {
      const [first, last] = [batch[0]?.line, batch.at(-1)?.line];
      const stopped = (cause: string, rest: string): OperatorError =>
        new OperatorError(
          `${cause}\nImported ${countKeys(done - skipped)}, from the lines before line ${first}. ` +
            `${rest} To finish, import the same input with --overwrite.`,
        );
      if (interrupted) throw stopped('Interrupted.', 'No later line is imported.');
      progress.show(() => `Importing: ${countKeys(done)}, ${Math.floor((100 * done) / count)}%`);
      const refused = await actors
        .write(batch, overwrite, (message) => progress.say(message))
        .catch((error: unknown) => {
          const doubt = `Each of lines ${first} to ${last} is imported whole or not at all`;
          throw stopped(messageOf(error), `${doubt}, and no later line is.`);
        });
      for (const { line, key } of refused) {
        progress.say(`Line ${line}: The key ${inertJson(key)} got state meanwhile, and keeps it.`);
      }
      skipped += refused.length;
      done += batch.length;
    }
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, interrupt);
  }
  if (skipped === 0) return;
  throw new OperatorError(
    `Imported ${countKeys(done - skipped)}, and left out ${countKeys(skipped)} that got state ` +
      'during the import. Pass --overwrite to replace that state.',
  );
}
