// What the store keeps of a job, and how that is shown. docs/jobs.md describes the format.
import { randomUUID } from 'node:crypto';
import { fromWireError, type WireError } from '@troupe/protocol/call/wire-error';
import { decodeValue, packPlain, unpackPlain } from '@troupe/protocol/codec/codec';
import { isFinished, type Job, type JobDetails, type JobError } from '@troupe/protocol/jobs/job';
import type { JobSettings } from '@troupe/protocol/jobs/settings';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { publicError } from '@troupe/shared/errors/thrown';
import type { Entry } from './job-store.js';

const FORMAT = 1;
const ID_PATTERN = /^[\da-z]{44}$/;

export type Policy = Pick<JobSettings, 'retries' | 'backoffMs' | 'keepMs'>;

/** What an attempt inherits from the call that submitted its job. */
export interface Submitter {
  requestId: string;
  trace?: string | undefined;
  locals?: Uint8Array | undefined;
  rootPath?: string | undefined;
  key?: string | undefined;
}

export interface JobRecord extends Submitter {
  /** The latest that was seen, for those who end a job and do not have its settings. */
  policy: Policy;
  /** Whether the input has been through the field's schema. If not, each attempt checks it. */
  isValidated: boolean;
  /** Of the input, if there is an idempotency key. */
  fingerprint?: string | undefined;
  createdAt: number;
  dueAt: number;
  finishedAt?: number | undefined;
  /** Attempts that are over, and those of them that used up a retry. */
  attempts: number;
  failures: number;
  /** Its last attempt ended with its replica's death. */
  wasLost?: boolean | undefined;
  /** As JSON. */
  progress?: string | undefined;
  /** An encoded `WireError`. */
  error?: Uint8Array | undefined;
}

export interface JobField {
  application: string;
  deployment: string;
  method: string;
}

/** Names of applications and deployments have no slash. */
export function queueOf({ application, deployment, method }: JobField): string {
  return `${application}/${deployment}/${encodeURIComponent(method)}`;
}

export function fieldOf(queue: string): JobField {
  const [application = '', deployment = '', method = ''] = queue.split('/');
  return { application, deployment, method: decodeURIComponent(method) };
}

let serial = 0;

/** Ids sort by submission, which orders jobs that are due together. The rest is 122 random bits. */
export function newJobId(now: number): string {
  serial = (serial + 1) % 36 ** 3;
  const order = now.toString(36).padStart(9, '0') + serial.toString(36).padStart(3, '0');
  return order + randomUUID().replaceAll('-', '');
}

export function isJobId(id: unknown): id is string {
  return typeof id === 'string' && ID_PATTERN.test(id);
}

/** Each step of a job reads its record, and decoding it every time would be a fifth of the work. */
const decoded = new WeakMap<Uint8Array, JobRecord>();

export function encodeRecord(record: JobRecord): Uint8Array {
  const bytes = packPlain([FORMAT, record]);
  decoded.set(bytes, record);
  return bytes;
}

export function isReadable({ record }: Entry): boolean {
  // In MessagePack, a short array's mark is one byte, and so is a small number.
  return record[1] === FORMAT;
}

export function recordOf({ id, record }: Entry): Readonly<JobRecord> {
  const known = decoded.get(record);
  if (known) return known;
  const [format, fields] = unpackPlain(record) as [number, JobRecord];
  if (format !== FORMAT) {
    throw new OperatorError(`The job ${id} has format ${format}, which needs a later Troupe.`);
  }
  decoded.set(record, fields);
  return fields;
}

export function isExpired({ status, time }: Entry, now: number): boolean {
  return isFinished(status) && time <= now;
}

export function errorOf({ error }: JobRecord): ServeError | RemoteError | undefined {
  return error && fromWireError(decodeValue(error) as WireError);
}

export function toJob(entry: Entry): Job {
  const record = recordOf(entry);
  const { progress, finishedAt } = record;
  const error = errorOf(record);
  return {
    id: entry.id,
    status: entry.status,
    attempts: record.attempts + (entry.status === 'running' ? 1 : 0),
    ...(progress !== undefined && { progress: JSON.parse(progress) }),
    ...(error && { error: toJobError(publicError(error)) }),
    createdAt: new Date(record.createdAt).toISOString(),
    dueAt: new Date(record.dueAt).toISOString(),
    ...(finishedAt !== undefined && { finishedAt: new Date(finishedAt).toISOString() }),
  };
}

export function toJobDetails(entry: Entry): JobDetails {
  const job = toJob(entry);
  const record = recordOf(entry);
  if (job.error) job.error.message = errorOf(record)?.message ?? '';
  return { ...job, ...fieldOf(entry.queue), key: record.key, requestId: record.requestId };
}

function toJobError({ status, code, message, details }: ServeError): JobError {
  return { status, code, message, ...(details !== undefined && { details }) };
}
