// From a call of a job field to what is stored. Nothing here touches the store.
import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import { MAX_KEY_BYTES } from '@troupe/protocol/call/query';
import { chooseRequestId } from '@troupe/protocol/call/request-id';
import { encodeValue, unpackPlain } from '@troupe/protocol/codec/codec';
import type { Route } from '@troupe/protocol/control/routes';
import { type JobSettings, MAX_JOB_VALUE_BYTES } from '@troupe/protocol/jobs/settings';
import { keyError } from '@troupe/router/route-errors';
import type { SubmitOptions } from '@troupe/sdk/jobs/job';
import { isStream } from '@troupe/shared/async/streams';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { tracer } from '@troupe/shared/tracing/tracer';
import { submitted } from '@troupe/store/jobs/job-moves';
import type { Move } from '@troupe/store/jobs/job-store';
import type { WorkScope } from '../calls/work-scope.js';

const MAX_DELAY_MS = 100 * 366 * 86_400_000;

/** A job field, and for a keyed deployment the key. */
export interface Target extends Pick<Route, 'application' | 'deployment' | 'keyed'> {
  method: string;
  settings: JobSettings;
  key: string | undefined;
}

export interface Request {
  input: unknown;
  options: unknown;
  isValidated: boolean;
}

/** It reads `input` and `scope` before its first wait, so the caller may change them at once. */
export async function prepare(target: Target, request: Request, scope?: WorkScope): Promise<Move> {
  const { application, deployment, method, settings, keyed, key } = target;
  const now = Date.now();
  const options = checkOptions(request.options ?? {});
  const refusal = keyError(target, key);
  if (refusal) throw refusal;
  const submitter = {
    requestId: scope?.requestId ?? chooseRequestId(),
    trace: tracer?.activeContext() ?? scope?.trace,
    locals: scope?.packedLocals,
    rootPath: scope?.rootPath,
    key: keyed ? key : undefined,
  };
  const input = await encodeJobValue(request.input, 'input');
  const { idempotencyKey } = options;
  return submitted(
    {
      field: { application, deployment, method },
      settings,
      isActor: keyed === 'actor',
      submitter,
      input,
      isValidated: request.isValidated,
      dueAt: dueTime(options, now),
      idempotency:
        idempotencyKey === undefined
          ? undefined
          : { key: idempotencyKey, fingerprint: fingerprintOf(input) },
    },
    now,
  );
}

export async function encodeJobValue(
  value: unknown,
  what: 'input' | 'result',
): Promise<Uint8Array> {
  if (isStream(value)) {
    throw new TypeError(
      `The job's ${what} is a stream, which cannot be stored. Save it, and pass its address.`,
    );
  }
  const bytes = await encodeValue(value);
  // The encoding's own few bytes should not put a value of exactly the limit over it.
  if (bytes.length <= MAX_JOB_VALUE_BYTES + 1024) return bytes;
  throw new ServeError(
    413,
    `The job's ${what} is ${bytes.length} bytes, and the limit is 16 MiB. ` +
      'Keep it elsewhere, and pass its address.',
  );
}

function checkOptions(options: unknown): SubmitOptions {
  if (typeof options !== 'object') {
    throw new TypeError(`A job takes an input and then options, not ${inspect(options)}.`);
  }
  const { delayMs, at, idempotencyKey, ...others } = options as SubmitOptions;
  for (const name of Object.keys(others)) {
    throw new TypeError(`A job has no option "${name}". It has delayMs, at and idempotencyKey.`);
  }
  if (delayMs !== undefined && at !== undefined) {
    throw new TypeError('Give a job delayMs or at, not both.');
  }
  const keyBytes = typeof idempotencyKey === 'string' ? Buffer.byteLength(idempotencyKey) : 0;
  if (idempotencyKey !== undefined && (keyBytes === 0 || keyBytes > MAX_KEY_BYTES)) {
    throw new ServeError(400, `An idempotency key must be text of 1 to ${MAX_KEY_BYTES} bytes.`);
  }
  return { delayMs, at, idempotencyKey };
}

/** A time that has passed means now, so that no job can jump the queue. */
function dueTime({ delayMs = 0, at }: SubmitOptions, now: number): number {
  const waitMs = at === undefined ? delayMs : new Date(at ?? Number.NaN).getTime() - now;
  if (typeof waitMs === 'number' && waitMs <= MAX_DELAY_MS)
    return now + Math.max(0, Math.ceil(waitMs));
  const [name, value, kind] =
    at === undefined ? ['delayMs', delayMs, 'a number of milliseconds'] : ['at', at, 'a time'];
  throw new RangeError(`A job's ${name} must be ${kind} within 100 years, not ${inspect(value)}.`);
}

/** The same for a repeated request, whose keys may be in another order and whose files are newer. */
function fingerprintOf(input: Uint8Array): string {
  const hash = createHash('sha256');
  const add = (value: unknown): void => {
    if (value instanceof Uint8Array) hash.update(`bytes ${value.length}:`).update(value);
    else if (typeof value !== 'object' || value === null) hash.update(`${inspectPlain(value)},`);
    else {
      const isFile = 'bytes' in value && value.bytes instanceof Uint8Array;
      const names = Array.isArray(value) ? undefined : Object.keys(value).sort();
      hash.update(names ? '{' : '[');
      if (!names) (value as unknown[]).forEach(add);
      for (const name of names ?? []) {
        if (!(isFile && name === 'lastModified')) add([name, Reflect.get(value, name)]);
      }
      hash.update('}');
    }
  };
  add(unpackPlain(input));
  return hash.digest('base64url');
}

function inspectPlain(value: unknown): string {
  return typeof value === 'string' ? JSON.stringify(value) : String(value);
}
