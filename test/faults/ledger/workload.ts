import type { Random } from './random.js';

export const DEADLINE_MS = 10_000;
/** The deployments' own timeout. Every other request shortens it to `DEADLINE_MS`. */
export const LONG_DEADLINE_MS = 45_000;
/** Each replica's `maxOngoingRequests`. */
export const SLOTS = 16;
export const KEYS = ['ada', 'bo', 'cy', 'di'];
/** An actor's state is the ids of its last appends, so that a lost or stale write shows. */
export const JOURNAL_LENGTH = 16;

const ACTOR_KINDS = ['append', 'append', 'read'] as const;
const JOB_KINDS = ['enqueue', 'remind'] as const;
const KINDS = [
  'unary',
  'idempotent',
  'composed',
  'streamed',
  ...ACTOR_KINDS,
  ...JOB_KINDS,
] as const;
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
export const isSubmission = ({ kind }: Order): boolean => kind === 'enqueue' || kind === 'remind';

/** Reminders go to actors of their own, whose state keeps every id. */
export const remindersOf = (key: string): string => `${key}'s reminders`;

/** Slow enough that every replica has calls in hand when a fault strikes. */
export function makeOrder(id: string, random: Random, kind = random.pick(KINDS)): Order {
  const ms = random.below(
    kind === 'append' ? 60 : kind === 'streamed' || kind === 'remind' ? 200 : 600,
  );
  const name = random.pick(KEYS);
  const key = kind === 'remind' ? remindersOf(name) : name;
  return { kind, id, ms, chunks: 5, key, keep: JOURNAL_LENGTH, deadlineMs: DEADLINE_MS };
}
