// All that can be known about an import before its first write.
import { hash } from 'node:crypto';
import { MAX_BATCH_KEYS } from '@troupe/controller/actors/messages';
import { messageOf } from '@troupe/shared/errors/thrown';
import { badLine, readLines } from './read-lines.js';
import type { Spool } from './spool.js';
import { parseLine } from './state-line.js';
import type { StoredActors } from './stored-actors.js';
import { countKeys, inertJson, type Progress } from './terminal.js';

/** Finding a repeated key takes 8 bytes of memory for each. */
const MAX_IMPORT_KEYS = 10_000_000;
/** With the largest record on top, a batch still fits the admin API's limit on a body. */
const FULL_BATCH_BYTES = 1024 * 1024;

export interface Entry {
  line: number;
  key: string;
  /** In base64. */
  record: string;
}

/** Turns every line into its record, and gives their count. */
export async function spoolInput(
  input: AsyncIterable<Buffer>,
  spool: Spool<Entry>,
  progress: Progress,
): Promise<number> {
  const batch: Entry[] = [];
  let [count, bytes] = [0, 0];
  for await (const { number: line, text } of readLines(input)) {
    if (++count > MAX_IMPORT_KEYS) {
      throw badLine(line, `One import takes ${countKeys(MAX_IMPORT_KEYS)}. Split the file.`);
    }
    const { key, record } = await parseLine(text).catch((error: unknown) => {
      throw badLine(line, messageOf(error));
    });
    batch.push({ line, key, record: record.toString('base64') });
    bytes += record.length;
    if (batch.length < MAX_BATCH_KEYS && bytes < FULL_BATCH_BYTES) continue;
    await spool.add(batch.splice(0));
    bytes = 0;
    progress.show(() => `Checking: ${countKeys(count)}`);
  }
  if (batch.length > 0) await spool.add(batch);
  return count;
}

/** Sorts the keys' hashes, and then compares only the keys whose hash is there twice. */
export async function refuseRepeatedKeys(spool: Spool<Entry>, count: number): Promise<void> {
  const hashOf = (key: string): number => Number.parseInt(hash('sha256', key).slice(0, 13), 16);
  const hashes = new Float64Array(count);
  let filled = 0;
  for await (const batch of spool.batches())
    for (const { key } of batch) hashes[filled++] = hashOf(key);
  const suspects = new Set(hashes.sort().filter((one, index) => one === hashes[index - 1]));
  if (suspects.size === 0) return;

  const lines = new Map<string, number>();
  for await (const batch of spool.batches()) {
    for (const { key, line } of batch.filter(({ key }) => suspects.has(hashOf(key)))) {
      const first = lines.get(key);
      if (first) throw badLine(line, `The key ${inertJson(key)} is on line ${first} too.`);
      lines.set(key, line);
    }
  }
}

export async function refuseExistingKeys(
  spool: Spool<Entry>,
  actors: StoredActors,
  progress: Progress,
): Promise<void> {
  let count = 0;
  for await (const batch of spool.batches()) {
    for await (const [found] of actors.read(batch.map(({ key }) => key))) {
      const { key, line } = batch.find((entry) => entry.key === found?.key) as Entry;
      const advice = 'Pass --overwrite to replace the state of existing keys.';
      throw badLine(line, `The key ${inertJson(key)} already exists in ${actors.name}. ${advice}`);
    }
    count += batch.length;
    progress.show(() => `Looking for existing keys: ${countKeys(count)}`);
  }
}
