// Every step in a job's life, as a pure function from its entry to a move.
import { createHash } from 'node:crypto';
import { toWireError } from '@troupe/protocol/call/wire-error';
import { encodeValue } from '@troupe/protocol/codec/codec';
import type { JobStatus } from '@troupe/protocol/jobs/job';
import type { JobSettings } from '@troupe/protocol/jobs/settings';
import { ServeError } from '@troupe/shared/errors/serve-error';
import {
  encodeRecord,
  type JobField,
  type JobRecord,
  newJobId,
  queueOf,
  recordOf,
  type Submitter,
} from './job-record.js';
import type { Entry, Move } from './job-store.js';

const MAX_BACKOFF_MS = 5 * 60_000;
const NO_BYTES = new Uint8Array(0);

export interface Submission {
  field: JobField;
  settings: JobSettings;
  /** The jobs of one actor take turns. */
  isActor: boolean;
  submitter: Submitter;
  input: Uint8Array;
  isValidated: boolean;
  dueAt: number;
  idempotency?: { key: string; fingerprint: string } | undefined;
}

/** Users' keys reach the store only as hashes, so their length and characters do not matter. */
function hashOf(...parts: string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url');
}

export function submitted(submission: Submission, now: number): Move {
  const { settings, submitter, idempotency, dueAt, isValidated } = submission;
  const { retries, backoffMs, keepMs, maxQueued } = settings;
  const { key = '' } = submitter;
  const queue = queueOf(submission.field);
  const fields = {
    policy: { retries, backoffMs, keepMs },
    isValidated,
    fingerprint: idempotency?.fingerprint,
    createdAt: now,
    dueAt,
    attempts: 0,
    failures: 0,
  };
  // Spreading an object and then adding fields to it is several times slower on Node.js 20.
  const record = encodeRecord(Object.assign({}, submitter, fields));
  const entry: Entry = {
    id: newJobId(now),
    queue,
    lane: submission.isActor ? hashOf(key) : '',
    alias: idempotency ? hashOf(queue, key, idempotency.key) : '',
    status: 'queued',
    time: dueAt,
    stamp: 'new',
    record,
  };
  return { entry, from: 'nothing', value: submission.input, maxQueued };
}

/** The same entry with other fields in its record. */
export function amended(entry: Entry, changes: Partial<JobRecord>): Entry {
  return { ...entry, record: encodeRecord({ ...recordOf(entry), ...changes }) };
}

/** Leaving `running` ends an attempt, and counts it. */
function moved(entry: Entry, status: JobStatus, changes: Partial<JobRecord>, now: number): Move {
  const before = recordOf(entry);
  const attempts = before.attempts + (entry.status === 'running' ? 1 : 0);
  const finishedAt = status === 'queued' ? undefined : now;
  const record = Object.assign({}, before, { attempts, finishedAt }, changes);
  const time = status === 'queued' ? record.dueAt : now + record.policy.keepMs;
  return {
    entry: { ...entry, status, time, stamp: `${status}@${now}`, record: encodeRecord(record) },
    from: { stamp: entry.stamp },
  };
}

export function succeeded(entry: Entry, result: Uint8Array, now: number): Move {
  return { value: result, ...moved(entry, 'succeeded', { error: undefined }, now) };
}

export interface Failure {
  /** An encoded `WireError`. */
  error: Uint8Array;
  isFinal?: boolean;
  wasLost?: boolean;
}

export function failureOf(status: number, message: string): Failure {
  const error = encodeValue(toWireError(new ServeError(status, message))) as Uint8Array;
  return { error, isFinal: status < 500 };
}

/** `chance` is from 0 to 1, and adds up to a quarter to the pause before a retry. */
export function failed(entry: Entry, failure: Failure, now: number, chance: number): Move {
  const { failures, policy } = recordOf(entry);
  const changes = { error: failure.error, wasLost: failure.wasLost, failures: failures + 1 };
  if (failure.isFinal || failures >= policy.retries) return moved(entry, 'failed', changes, now);
  const pauseMs = policy.backoffMs * 2 ** Math.min(failures, 30) * (1 + chance / 4);
  const dueAt = now + Math.ceil(Math.min(pauseMs, MAX_BACKOFF_MS));
  return moved(entry, 'queued', { ...changes, dueAt }, now);
}

/** For an attempt that ended through no fault of the job's. It keeps its place and its retries. */
export function interrupted(entry: Entry, now: number, pauseMs = 0): Move {
  return moved(entry, 'queued', pauseMs > 0 ? { dueAt: now + pauseMs } : {}, now);
}

/** For a job that was taken and never started. */
export function putBack(entry: Entry, now: number): Move {
  return moved(entry, 'queued', { attempts: recordOf(entry).attempts }, now);
}

/** For a job that was taken, and whose record cannot be read here. */
export function postponed(entry: Entry, until: number): Move {
  return {
    entry: { ...entry, status: 'queued', time: until, stamp: `queued@${until}` },
    from: { stamp: entry.stamp },
  };
}

export function cancelled(entry: Entry, now: number): Move {
  return { ...moved(entry, 'cancelled', {}, now), from: 'unfinished' };
}

/** Gives a failed or cancelled job all its retries again. */
export function retried(entry: Entry, now: number): Move {
  return moved(entry, 'queued', { failures: 0, wasLost: false, error: undefined, dueAt: now }, now);
}

export function removed(entry: Entry): Move {
  // The record may be large, and the store has no need of it.
  return { entry: { ...entry, record: NO_BYTES }, from: { stamp: entry.stamp }, remove: true };
}

/**
 * A replica's death fails every attempt in it, and only one may be to blame. So a job that was lost
 * makes its last attempt alone: then it cannot fail for a neighbour's crash, nor cause one's.
 */
export function mustRunAlone(entry: Entry): boolean {
  const { wasLost = false, failures, policy } = recordOf(entry);
  return wasLost && failures >= policy.retries;
}
