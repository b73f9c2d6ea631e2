import type { ApplicationRecord } from '@troupe/protocol/control/application';
import { FEATURES } from '@troupe/protocol/control/features';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { Claim, Store } from '@troupe/store/store';
import { emptyRecord, releasesOf } from './changes.js';
import { fromSharedForm, toSharedForm } from './shared-form.js';

const KEY_PREFIX = 'application/';
const FORMAT = 1;
/** Only for a record whose releases use features. It lists them, and a reader must know each. */
const FORMAT_WITH_FEATURES = 2;

function encodeRecord(record: ApplicationRecord): Uint8Array {
  const specs = releasesOf(record).flatMap(({ deployments }) => deployments);
  const uses = [...new Set(specs.flatMap((spec) => spec.uses ?? []))];
  const header = uses.length > 0 ? { format: FORMAT_WITH_FEATURES, uses } : { format: FORMAT };
  return Buffer.from(JSON.stringify({ ...header, ...toSharedForm(record) }));
}

export function decodeRecord(bytes: Uint8Array): ApplicationRecord {
  const { format, uses, ...record } = JSON.parse(Buffer.from(bytes).toString());
  const unknown: string[] | undefined = uses?.filter((name: string) => !(name in FEATURES));
  if (format === FORMAT || (format === FORMAT_WITH_FEATURES && unknown?.length === 0))
    return record;
  const novelty = unknown?.length ? `uses ${unknown.join(' and ')}` : `has format ${format}`;
  throw new OperatorError(
    `The stored application "${record.name}" ${novelty}, which this Troupe cannot read. ` +
      'Upgrade Troupe. Nothing was changed.',
  );
}

/** Where records are kept, and the lease that must be held to write them. */
export interface Vault {
  store: Store;
  fence: Claim;
}

/** The desired state. A change is stored before anything acts on it. */
export class Records {
  /** A new array at each change. */
  all: readonly ApplicationRecord[] = [];
  readonly #byName = new Map<string, ApplicationRecord>();
  #lastChange: Promise<unknown> = Promise.resolve();

  constructor(
    /** Undefined under `troupe run`, which keeps nothing. */
    private readonly vault: Vault | undefined,
    private readonly onChange: () => void,
  ) {}

  get(name: string): ApplicationRecord | undefined {
    return this.#byName.get(name);
  }

  /** Changes run one at a time, each on the record as the last one left it. */
  change(
    name: string,
    update: (record: ApplicationRecord) => ApplicationRecord,
  ): Promise<ApplicationRecord> {
    return this.#inTurn(async () => {
      const before = this.get(name) ?? emptyRecord(name);
      const updated = update(before);
      if (updated === before) return before;
      // The wall clock keeps versions rising for a name that the store has lost. If the clock
      // steps back, counting on from the last version does.
      const record = { ...updated, version: Math.max(before.version + 1, Date.now()) };
      await this.#write(record);
      this.#keep([record]);
      return record;
    });
  }

  /** Takes those of the store's or an agent's records that are newer than ours. True if any were. */
  adopt(records: readonly ApplicationRecord[]): boolean {
    const newer = records.filter(({ name, version }) => version > (this.get(name)?.version ?? 0));
    if (newer.length === 0) return false;
    this.#keep(newer.map(fromSharedForm));
    return true;
  }

  /** Makes memory and the store agree, each taking what the other has that is newer. */
  synchronize(): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.vault) return;
      const { store } = this.vault;
      const values = await Promise.all((await store.keys(KEY_PREFIX)).map((key) => store.get(key)));
      const stored = values.flatMap((bytes) => (bytes ? [decodeRecord(bytes)] : []));
      const versions = new Map(stored.map(({ name, version }) => [name, version]));
      this.adopt(stored);
      for (const record of this.all) {
        if (record.version !== versions.get(record.name)) await this.#write(record);
      }
    });
  }

  #keep(records: readonly ApplicationRecord[]): void {
    for (const record of records) this.#byName.set(record.name, record);
    this.all = [...this.#byName.values()].sort((a, b) => a.name.localeCompare(b.name));
    this.onChange();
  }

  async #write(record: ApplicationRecord): Promise<void> {
    if (!this.vault) return;
    const { store, fence } = this.vault;
    if (await store.write(KEY_PREFIX + record.name, encodeRecord(record), fence)) return;
    const message = 'This controller has lost its lease. Nothing changed; try again.';
    throw new ServeError(503, message, { code: 'no_leader' });
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#lastChange.then(work);
    this.#lastChange = result.catch(() => {});
    return result;
  }
}
