import type { Random } from './random.js';

export const DEADLINE_MS = 10_000;
/** The deployments' own timeout. Every other request shortens it to `DEADLINE_MS`. */
export const LONG_DEADLINE_MS = 45_000;
/** Each replica's `maxOngoingRequests`. */
export const SLOTS = 16;
export const KEYS = ['ada', 'bo', 'cy', 'di'];
/** An actor's state is the ids of its last appends, so that a lost or stale write shows. */
export const JOURNAL_LENGTH = 16;

const KINDS = ['unary', 'idempotent', 'composed', 'streamed', 'append', 'append', 'read'] as const;
export type Kind = (typeof KINDS)[number];

export interface Work {
  id: string;
  /** How long the handler waits; in a stream, after each chunk. */
  ms: number;
  chunks: number;
  deadlineMs: number;
}

export interface JournalCall extends Work {
  key: string;
  keep: number;
  /** The actor's replica stops its own process in mid-call. */
  freeze?: boolean;
}

export interface Order extends JournalCall {
  kind: Kind;
}

export const isActorCall = ({ kind }: Order): boolean => kind === 'append' || kind === 'read';

/** Slow enough that every replica has calls in hand when a fault strikes. */
export function makeOrder(id: string, random: Random): Order {
  const kind = random.pick(KINDS);
  const ms = random.below(kind === 'append' ? 60 : kind === 'streamed' ? 200 : 600);
  const key = random.pick(KEYS);
  return { kind, id, ms, chunks: 5, key, keep: JOURNAL_LENGTH, deadlineMs: DEADLINE_MS };
}
