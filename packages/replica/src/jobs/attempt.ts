import { decodeValue } from '@troupe/protocol/codec/codec';
import { stringifyJson } from '@troupe/protocol/codec/json';
import type { JobSettings } from '@troupe/protocol/jobs/settings';
import type { JobRun } from '@troupe/sdk/jobs/job';
import { markOf } from '@troupe/sdk/marks';
import type { Schema } from '@troupe/sdk/schema';
import { amended } from '@troupe/store/jobs/job-moves';
import { type JobRecord, recordOf } from '@troupe/store/jobs/job-record';
import type { Entry, JobStore, Valued } from '@troupe/store/jobs/job-store';
import { unwrapApi } from '../calls/methods.js';
import { invalidInput } from '../input/invalid-input.js';
import { isResponse } from '../output/ensure-serializable-response.js';
import { validateOutput } from '../output/validate-output.js';
import { encodeJobValue } from './submission.js';

const MAX_PROGRESS_BYTES = 16 * 1024;

/** One run of one job in this replica, from its claim until its outcome is in the store. */
export class Attempt {
  /** As the store should have it. Its stamp is the claim. */
  entry: Entry;
  readonly record: JobRecord;
  readonly startedAt = performance.now();
  result: Uint8Array | undefined;
  /** It failed because the store did, which says nothing about the job. */
  wasInterrupted = false;
  /** Its outcome is decided. Its code may still be running. */
  isSettled = false;
  stopWatching: (() => void) | undefined;
  readonly #input: Uint8Array;
  /** `entry`, as of the last progress that reached the store. */
  #saved: Entry;
  #isSaving = false;

  constructor(
    { entry, value }: Valued,
    readonly method: string,
    readonly settings: JobSettings,
  ) {
    const { retries, backoffMs, keepMs } = settings;
    const { policy } = recordOf(entry);
    const isCurrent =
      policy.retries === retries && policy.backoffMs === backoffMs && policy.keepMs === keepMs;
    this.entry = isCurrent ? entry : amended(entry, { policy: { retries, backoffMs, keepMs } });
    this.record = recordOf(this.entry);
    this.#input = value;
    this.#saved = this.entry;
  }

  /** Calls the job's function on `instance`, and gives its encoded result. */
  async run(instance: object): Promise<Uint8Array> {
    const field = Reflect.get(instance, this.method);
    const definition = markOf(unwrapApi(field), 'job');
    if (!definition) throw new TypeError(`This instance's ${this.method} is not a job.`);
    const { input, output } = markOf(field, 'api') ?? {};
    const stored = decodeValue(this.#input);
    const checked = input && !this.record.isValidated ? await validate(input, stored) : stored;
    const run: JobRun = {
      id: this.entry.id,
      attempt: this.record.attempts + 1,
      progress: (value) => this.#noteProgress(value),
    };
    const result: unknown = await Reflect.apply(definition.handler, instance, [checked, run]);
    const valid = output && !isResponse(result) ? await validateOutput(output, result) : result;
    this.result = await encodeJobValue(valid, 'result');
    return this.result;
  }

  /** One save at a time. One that fails is made up for by the next. It never rejects. */
  async saveProgress(store: JobStore): Promise<void> {
    const { entry } = this;
    if (entry === this.#saved || this.#isSaving) return;
    this.#isSaving = true;
    const move = { entry, from: { stamp: entry.stamp } };
    if (await store.move([move], Date.now()).catch(() => false)) this.#saved = entry;
    this.#isSaving = false;
  }

  #noteProgress(value: unknown): void {
    const progress = value === undefined ? undefined : stringifyJson(value);
    if (progress !== undefined && Buffer.byteLength(progress) > MAX_PROGRESS_BYTES) {
      throw new RangeError(`A job's progress may be at most ${MAX_PROGRESS_BYTES} bytes of JSON.`);
    }
    this.entry = amended(this.entry, { progress });
  }
}

/** Invalid input is a 400, so it is not tried again. */
async function validate(schema: Schema, input: unknown): Promise<unknown> {
  const result = await schema['~standard'].validate(input);
  if (result.issues) throw invalidInput(result.issues);
  return result.value;
}
