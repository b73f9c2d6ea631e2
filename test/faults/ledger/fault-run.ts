import { messageOf } from '@troupe/shared/errors/thrown';
import { defer } from '../../support/index.js';
import { audit } from './audit.js';
import { tabulate } from './figures.js';
import { auditJobs, gatherJobs, type JobEvidence } from './job-audit.js';
import { assertNothingIsLeft } from './leftovers.js';
import type { Network } from './network.js';
import { Random } from './random.js';
import { Rig } from './rig.js';
import type { Step } from './step.js';
import { type Entry, type Episode, Traffic } from './traffic.js';
import {
  assertWatchesKeepUp,
  auditWatches,
  gatherSightings,
  type Sighting,
} from './watch-audit.js';
import { isActorCall, KEYS } from './workload.js';

export interface FaultRun {
  seed: number;
  steps: readonly Step[];
  /** Steps come in shuffled rounds. Without a duration there is one round. */
  durationMs?: number | undefined;
  network?: Network | undefined;
  onEpisode?(episode: Episode): void;
}

export interface Verdict {
  violations: string[];
  figures: string;
  entries: Entry[];
  rig: Rig;
}

export async function runFaults(run: FaultRun): Promise<Verdict> {
  const rig = new Rig(run.network);
  await rig.start();
  const proxies = rig.proxies.map(({ url }) => url);
  const traffic = new Traffic(proxies, new Random(`${run.seed}/traffic`));
  defer(() => traffic.stop());
  const random = new Random(`${run.seed}/targets`);
  const episodes = [traffic.episode];
  const violations: string[] = [];
  let jobs: JobEvidence | undefined;
  let sightings: Sighting[] = [];
  try {
    await traffic.calm();
    for (const { act, ...step } of schedule(run)) {
      const episode: Episode = { ...step, beganAt: Date.now() };
      const began = performance.now();
      episodes.push(episode);
      traffic.episode = episode;
      await act({ rig, traffic, random });
      await rig.whole();
      await traffic.calm();
      await assertWatchesKeepUp(rig, traffic);
      episode.durationMs = performance.now() - began;
      run.onEpisode?.(episode);
    }
    await traffic.stop();
    // So that each key's last acknowledged change is looked for too.
    const last = await Promise.all(KEYS.map((key) => traffic.request({ kind: 'read', key })));
    sightings = await gatherSightings(rig, last);
    jobs = await gatherJobs(rig);
    await assertNothingIsLeft(rig);
  } catch (error) {
    violations.push(`In or after "${traffic.episode.name}": ${messageOf(error)}`);
    await traffic.stop();
  }

  const { entries, sent } = traffic;
  const { violations: found, reruns } = audit(entries, rig.executions);
  const ofJobs = jobs && auditJobs(entries, episodes, jobs);
  const actorCalls = entries.filter(({ order }) => isActorCall(order)).length;
  const figures =
    `${tabulate(episodes, entries)}\n${sent} requests, ${entries.length} outcomes, ` +
    `${reruns} idempotent calls run again, ${actorCalls} actor calls on ${KEYS.length} keys, ` +
    `${sightings.length} states seen by watches, ` +
    `${jobs?.stored.length} jobs, ${jobs?.effects.length} of them reminders, ${ofJobs?.reruns} run again`;
  return {
    violations: [
      ...violations,
      ...found,
      ...(ofJobs?.violations ?? []),
      ...auditWatches(entries, sightings),
    ],
    figures,
    entries,
    rig,
  };
}

function* schedule({ seed, steps, durationMs }: FaultRun): Generator<Step> {
  const random = new Random(`${seed}/steps`);
  if (durationMs === undefined) return yield* random.shuffled(steps);
  const endAt = performance.now() + durationMs;
  for (;;) {
    for (const step of random.shuffled(steps)) {
      if (performance.now() > endAt) return;
      yield step;
    }
  }
}
