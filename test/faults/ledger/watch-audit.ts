// Every replica of Front watches every journal from its start, and records each state that it sees.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { eventually } from '../../support/index.js';
import type { Rig } from './rig.js';
import type { Entry, Traffic } from './traffic.js';
import { isActorCall, JOURNAL_LENGTH, KEYS } from './workload.js';

export interface Sighting {
  pid: number;
  key: string;
  /** Empty if no state was stored. */
  ids: string[];
}

/** Changes every key, and waits until every watch has shown it. One that a fault stranded never does. */
export async function assertWatchesKeepUp(rig: Rig, traffic: Traffic): Promise<void> {
  const append = (key: string): Promise<Entry> =>
    eventually(async () => {
      const entry = await traffic.request({ kind: 'append', key, ms: 0 });
      return entry.result === 'ok' && entry;
    });
  await untilShown(rig, await Promise.all(KEYS.map(append)));
}

/** With the load off: waits until every watch has shown the state that its key's last read gave. */
export async function gatherSightings(rig: Rig, lastReads: readonly Entry[]): Promise<Sighting[]> {
  await untilShown(rig, lastReads);
  return sightingsIn(rig);
}

async function untilShown(rig: Rig, answers: readonly Entry[]): Promise<void> {
  const changes = answers.map(({ value }) => (value as string[]).at(-1) as string);
  const haveAllSeen = async (): Promise<void> => {
    const fronts = (await rig.replicas('Front')).filter(({ state }) => state === 'RUNNING');
    const sightings = sightingsIn(rig);
    assert.ok(fronts.length > 0);
    for (const { pid } of fronts) {
      const hasSeen = (id: string) =>
        sightings.some((one) => one.pid === pid && one.ids.includes(id));
      assert.deepEqual(changes.filter(hasSeen), changes, `process ${pid} has missed a change`);
    }
  };
  await eventually(haveAllSeen, { what: 'every watch to keep up' });
}

function sightingsIn({ folder }: Rig): Sighting[] {
  const lines = readFileSync(folder.path('sightings'), 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

/** Holds what watches saw against the order of commits, which clients' answers give away. */
export function auditWatches(
  entries: readonly Pick<Entry, 'order' | 'result' | 'value'>[],
  sightings: readonly Sighting[],
): string[] {
  return KEYS.flatMap((key) => {
    const answers = entries
      .filter(({ order, result }) => isActorCall(order) && order.key === key && result === 'ok')
      .map(({ value }) => value as string[]);
    const history = historyOf(answers);
    const reached = new Map<number, number>();
    return sightings
      .filter((sighting) => sighting.key === key)
      .flatMap(({ pid, ids }) => {
        const length = history.indexOf(ids.at(-1) ?? '') + 1;
        const committed = history.slice(Math.max(0, length - JOURNAL_LENGTH), length);
        const saw = `Process ${pid}, watching ${key}, saw [${ids}]`;
        if (`${ids}` !== `${committed}`) return [`${saw}, which was never committed`];
        const before = reached.get(pid) ?? -1;
        reached.set(pid, length);
        return length > before ? [] : [`${saw}, which is no newer than what it had seen`];
      });
  });
}

/** Each answer is a stretch of the key's history. They overlap, and the last is the final state. */
function historyOf(answers: readonly string[][]): string[] {
  const earlier = new Map(
    answers.flatMap((ids) => ids.slice(1).map((id, at) => [id, ids[at]!] as const)),
  );
  const backwards = new Set<string>();
  for (let id = answers.at(-1)?.at(-1); id && !backwards.has(id); id = earlier.get(id)) {
    backwards.add(id);
  }
  return [...backwards].reverse();
}
