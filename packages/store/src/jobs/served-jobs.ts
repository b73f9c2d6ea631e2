// `JobStore` over the link of a served store. Arguments and results are packed as the body.
import { packPlain, unpackPlain } from '@troupe/protocol/codec/codec';
import type { JobStore } from './job-store.js';
import { Topics } from './topics.js';

type Method = Exclude<keyof JobStore, 'watch'>;

export type JobOperation =
  { kind: 'jobs'; method: Method } | { kind: 'watch'; topic: string; isWatched: boolean };

/** The serving end, for one link. */
export class JobsSession {
  readonly #watches = new Map<string, () => void>();
  #isClosed = false;

  constructor(
    private readonly open: () => Promise<JobStore>,
    private readonly notify: (topic: string) => void,
  ) {}

  async perform(operation: JobOperation, body?: Uint8Array): Promise<Uint8Array | undefined> {
    const jobs = await this.open();
    if (operation.kind === 'jobs') {
      const args = unpackPlain(body as Uint8Array) as unknown[];
      return packPlain(await Reflect.apply(jobs[operation.method], jobs, args));
    }
    const { topic, isWatched } = operation;
    this.#watches.get(topic)?.();
    this.#watches.delete(topic);
    if (!isWatched || this.#isClosed) return undefined;
    this.#watches.set(
      topic,
      jobs.watch(topic, () => this.notify(topic)),
    );
    return undefined;
  }

  close(): void {
    this.#isClosed = true;
    for (const end of this.#watches.values()) end();
  }
}

type Ask = (operation: JobOperation, body?: Uint8Array) => Promise<Uint8Array | undefined>;

/** The asking end. */
export class ServedJobs implements JobStore {
  readonly topics = new Topics((topic, isWatched) => this.#tell(topic, isWatched));
  readonly move = this.#forward('move');
  readonly take = this.#forward('take');
  readonly find = this.#forward('find');
  readonly findWithValue = this.#forward('findWithValue');
  readonly list = this.#forward('list');
  readonly count = this.#forward('count');

  constructor(private readonly ask: Ask) {}

  watch(queueOrId: string, listener: () => void): () => void {
    return this.topics.watch(queueOrId, listener);
  }

  /** Watches end with their link, so a new link needs them again. */
  renewWatches(): void {
    for (const topic of this.topics.names) this.#tell(topic, true);
  }

  #tell(topic: string, isWatched: boolean): void {
    this.ask({ kind: 'watch', topic, isWatched }).catch(() => {});
  }

  #forward<Name extends Method>(method: Name): JobStore[Name] {
    const call = async (...args: unknown[]): Promise<unknown> =>
      unpackPlain((await this.ask({ kind: 'jobs', method }, packPlain(args))) as Uint8Array);
    return call as JobStore[Name];
  }
}
