import {
  MAX_BATCH_KEYS,
  type ReadAnswer,
  type StateChange,
  type WriteAnswer,
  type WriteRequest,
} from '@troupe/controller/actors/messages';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import type { KeyPage } from '@troupe/store/store';
import type { AdminClient } from '../client/admin-client.js';
import type { KeyRecord } from './state-line.js';
import { inertJson } from './terminal.js';

/** A store repeats only keys that it gave just before, so this many are enough to remember. */
const RECENT_KEYS = 5000;
/** Longer than a call may take by default, with the 5 s by which its lock outlasts it. */
const BUSY_PATIENCE_MS = 70_000;

/** The answers of a paged route, to its last. */
export async function* pagesAt<Page extends Pick<KeyPage, 'cursor'>>(
  client: AdminClient,
  path: string,
): AsyncGenerator<Page> {
  for (let query = ''; ; ) {
    const page = await client.request<Page>('GET', path + query);
    yield page;
    if (page.cursor === undefined) return;
    query = `?cursor=${encodeURIComponent(page.cursor)}`;
  }
}

/** The stored state of one deployment's actors, through the admin API. */
export class StoredActors {
  readonly #path: string;

  constructor(
    private readonly client: AdminClient,
    /** As `application/deployment`. */
    readonly name: string,
  ) {
    this.#path = `/api/actors/${name}`;
  }

  /** Each key once, in the store's order. */
  async *keys(): AsyncGenerator<string[]> {
    let [older, recent] = [new Set<string>(), new Set<string>()];
    for await (const page of pagesAt<KeyPage>(this.client, `${this.#path}/keys`)) {
      const keys = [...new Set(page.keys)].filter((key) => !older.has(key) && !recent.has(key));
      if (recent.size > RECENT_KEYS) [older, recent] = [recent, new Set()];
      for (const key of keys) recent.add(key);
      if (keys.length > 0) yield keys;
    }
  }

  /** The records of those of `keys` that have one, a few MiB at a time. */
  async *read(keys: readonly string[]): AsyncGenerator<KeyRecord[]> {
    for (let at = 0; at < keys.length; ) {
      const some = keys.slice(at, at + MAX_BATCH_KEYS);
      const path = `${this.#path}/read`;
      const { records } = await this.client.request<ReadAnswer>('POST', path, { keys: some });
      const found = records.flatMap((text, index) =>
        text === null ? [] : [{ key: some[index] as string, record: Buffer.from(text, 'base64') }],
      );
      if (found.length > 0) yield found;
      at += records.length;
    }
  }

  async recordOf(key: string): Promise<Buffer> {
    for await (const [found] of this.read([key])) if (found) return found.record;
    throw new OperatorError(`${this.name} has no stored state for the key ${inertJson(key)}.`);
  }

  /** Makes each change between its key's calls. Gives those that found a state and left it. */
  async write<Change extends StateChange>(
    changes: readonly Change[],
    overwrite: boolean,
    say: (message: string) => void,
  ): Promise<Change[]> {
    const giveUpAt = performance.now() + BUSY_PATIENCE_MS;
    const refused: Change[] = [];
    for (let waiting = changes; ; ) {
      const request: WriteRequest = {
        changes: waiting.map(({ key, record }) => ({ key, record })),
        overwrite,
      };
      const path = `${this.#path}/write`;
      const { outcomes } = await this.client.request<WriteAnswer>('POST', path, request);
      refused.push(...waiting.filter((_, index) => outcomes[index] === 'exists'));
      const busy = waiting.filter((_, index) => outcomes[index] === 'busy');
      if (!busy[0]) return refused;
      const key = inertJson(busy[0].key);
      if (performance.now() > giveUpAt) {
        throw new OperatorError(`A call has held the key ${key} for over a minute.`);
      }
      if (waiting === changes) say(`Waiting for a call to the key ${key} to end.`);
      waiting = busy;
    }
  }
}
