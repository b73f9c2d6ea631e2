import { isDeepStrictEqual } from 'node:util';
import { findUnexplained, type Operation } from './linearizability.js';
import type { Execution } from './rig.js';
import type { Entry } from './traffic.js';
import { isActorCall, isSubmission, JOURNAL_LENGTH, KEYS } from './workload.js';

/** For timers and scheduling on a machine that runs the whole cluster, and its client too. */
const LATENESS_MS = 2000;
const EXPLICIT_FAILURES: Entry['result'][] = [502, 503, 504, 'cut'];
const STAGES = ['Front', 'Worker', 'Journal'];

export interface Audit {
  violations: string[];
  /** Idempotent calls that ran more than once. */
  reruns: number;
}

/** Holds what clients saw against what replicas recorded. */
export function audit(entries: readonly Entry[], executions: readonly Execution[]): Audit {
  const runs = new Map<string, number>();
  for (const { stage, id } of executions) {
    runs.set(`${stage} ${id}`, (runs.get(`${stage} ${id}`) ?? 0) + 1);
  }
  const runsOf = ({ order }: Entry): number[] =>
    STAGES.map((stage) => runs.get(`${stage} ${order.id}`) ?? 0);
  const violations = entries.flatMap((entry) => {
    const { order, episode, result, error } = entry;
    const problem = checkOutcome(entry) ?? checkReply(entry) ?? checkRuns(entry, runsOf(entry));
    const request = `${order.kind} ${order.id} in "${episode.name}"`;
    return problem ? [`${request} ${problem}: ${result} ${error}`] : [];
  });
  for (const key of KEYS) {
    const unexplained = findUnexplained(historyOf(key, entries), JOURNAL_LENGTH);
    if (unexplained) violations.push(`${key} is not linearizable: ${JSON.stringify(unexplained)}`);
  }
  const reran = (entry: Entry): boolean =>
    entry.order.kind === 'idempotent' && runsOf(entry)[0]! > 1;
  return { violations, reruns: entries.filter(reran).length };
}

function checkOutcome({ order, result, episode, proxy, longestWaitMs }: Entry): string | undefined {
  if (result === 'unended') return 'was a stream that stopped without a word';
  if (episode.silenced === proxy) return undefined;
  if (longestWaitMs > order.deadlineMs + LATENESS_MS)
    return `waited ${Math.round(longestWaitMs)} ms`;
  if (result === 'ok') return undefined;
  if (!EXPLICIT_FAILURES.includes(result)) return 'got no proper error';
  const { mayFail } = episode;
  const excused =
    mayFail === 'store calls' ? isActorCall(order) || isSubmission(order) : mayFail === 'anything';
  return excused ? undefined : 'should not have failed';
}

function checkReply({ order, result, value, answeredAs }: Entry): string | undefined {
  const { id, kind, chunks } = order;
  if (answeredAs !== id) return `was answered as ${answeredAs}`;
  if (isActorCall(order)) return undefined;
  let expected: unknown = id;
  if (kind === 'streamed') {
    const length = result === 'ok' ? chunks : (value as unknown[]).length;
    expected = Array.from({ length }, (_, index) => `${id}#${index}`);
  } else if (result !== 'ok') return undefined;
  return isDeepStrictEqual(value, expected) ? undefined : `got ${JSON.stringify(value)}`;
}

function checkRuns({ order, result }: Entry, runs: readonly number[]): string | undefined {
  if (order.kind !== 'idempotent' && runs.some((count) => count > 1)) return 'ran twice';
  if (result === 'ok' && runs[0] === 0) return 'succeeded without running';
  return order.kind === 'unary' && result === 503 && runs[0] ? 'ran, though refused' : undefined;
}

/** A 503 promises that nothing was committed, so it is left out, and must never be seen. */
function historyOf(key: string, entries: readonly Entry[]): Operation[] {
  return entries
    .filter(({ order, result }) => isActorCall(order) && order.key === key && result !== 503)
    .map(({ order, start, end, result, value }) => ({
      start,
      end,
      appends: order.kind === 'append' ? order.id : undefined,
      saw: result === 'ok' ? (value as string[]) : undefined,
    }));
}
