// What a job field answers to requests from outside. Each answer is a method that needs no instance,
// which `invokeSingle` runs as any other, middleware and all.
import { isFinished, type Job } from '@troupe/protocol/jobs/job';
import { markOf } from '@troupe/sdk/marks';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { noSuchJob } from '@troupe/store/jobs/job-book';
import { queueOf, toJob } from '@troupe/store/jobs/job-record';
import type { Entry } from '@troupe/store/jobs/job-store';
import type { Invocation } from '../calls/invocation.js';
import type { Checkout, InstanceHost } from '../instances/instances.js';
import type { Reply } from '../output/reply.js';
import type { JobDesk } from './job-desk.js';
import type { Target } from './submission.js';

/** A wait ends this long before its request's deadline, so that it is answered and not timed out. */
const WAIT_MARGIN_MS = 500;

const JOB_URL = /^\/[^/?]+\/([^/?]+)(\/result)?/;

export class JobRoutes {
  readonly #waits = new Set<AbortController>();
  #isDraining = false;

  constructor(
    private readonly host: InstanceHost,
    private readonly desk: JobDesk,
  ) {}

  /** `field` is the job's function, as the class has it. */
  checkOut(invocation: Invocation, target: Target, field: unknown): Checkout {
    const { origin, verb = 'POST', method, url = '', rootPath = '' } = invocation.query;
    const api = markOf(field, 'api');
    if (!api && origin !== 'handle')
      throw new ServeError(404, `The application has no "${method}".`);
    let accepted: Job | undefined;
    const accept = (job: Job): Job => {
      accepted = job;
      return job;
    };
    const submits = verb === 'POST';
    const [, id, result] = JOB_URL.exec(url) ?? [];
    const handler = async (input: unknown): Promise<unknown> => {
      if (submits) return accept(await this.#submit(invocation, target, input));
      if (id === undefined) throw new ServeError(405, `Use POST for ${method}.`);
      const entry = await this.desk.find(id);
      if (entry.queue !== queueOf(target)) throw noSuchJob();
      if (verb === 'DELETE') return await this.desk.cancel(id);
      if (!result) return toJob(entry);
      const latest = isFinished(entry.status) ? entry : await this.#wait(entry, invocation);
      return isFinished(latest.status) ? await this.desk.outcomeOf(latest) : accept(toJob(latest));
    };
    const guard = ({ head, body }: Reply): Reply => {
      if (!accepted || origin !== 'http' || head.status !== 200) return { head, body };
      const location = `${rootPath}/${encodeURIComponent(method)}/${accepted.id}`;
      const headers = submits ? [...head.headers, 'location', location] : head.headers;
      return { head: { ...head, status: 202, headers }, body };
    };
    return { instance: {}, method: { handler, input: submits ? api?.input : undefined }, guard };
  }

  /** Ends the waits, whose clients then ask another replica. */
  drain(): void {
    this.#isDraining = true;
    for (const wait of this.#waits) wait.abort();
  }

  #submit({ context }: Invocation, target: Target, input: unknown): Promise<Job> {
    const idempotencyKey = context.headers.get('idempotency-key') ?? undefined;
    return this.desk.submit(target, { input, options: { idempotencyKey }, isValidated: true });
  }

  /** A wait holds a slot, so only half of them may. `Prefer` is a wish that a server may decline. */
  async #wait(entry: Entry, invocation: Invocation): Promise<Entry> {
    const prefer = invocation.context.headers.get('prefer') ?? '';
    const seconds = Number(/(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(prefer)?.[1] ?? 0);
    const waitMs = Math.min(
      seconds * 1000,
      invocation.deadline - performance.now() - WAIT_MARGIN_MS,
    );
    const hasRoom = this.#waits.size < this.host.spec.maxOngoingRequests / 2;
    if (waitMs <= 0 || !hasRoom || this.#isDraining) return entry;
    const wait = new AbortController();
    const timer = setTimeout(() => wait.abort(), waitMs);
    const stopListening = invocation.onCancel(() => wait.abort());
    this.#waits.add(wait);
    try {
      return await this.desk.wait(entry.id, wait.signal);
    } finally {
      clearTimeout(timer);
      stopListening();
      this.#waits.delete(wait);
    }
  }
}
