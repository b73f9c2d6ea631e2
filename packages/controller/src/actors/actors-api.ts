// The admin routes for actors' stored state. Each request is small and stands alone, so a standby
// can pass it on, and a new leader can answer the next one.
import { unescape as decodeKey } from 'node:querystring';
import {
  ACTORS_PREFIX,
  actorStateKey,
  decodeState,
  MAX_RECORD_BYTES,
} from '@troupe/protocol/codec/actor-state';
import type { StatePage } from '@troupe/protocol/control/status';
import { NAME_PATTERN, NAME_RULE } from '@troupe/release/spec/names';
import { ServeError } from '@troupe/shared/errors/serve-error';
import { messageOf } from '@troupe/shared/errors/thrown';
import { type KeyPage, StoreUnavailable } from '@troupe/store/store';
import { countParameter } from '../observe/count-parameter.js';
import type { Reconciler } from '../reconciler.js';
import {
  type DeploymentPage,
  fromBase64,
  isActorKey,
  KEY_RULE,
  MAX_BATCH_KEYS,
  type ReadAnswer,
  toBase64,
  type WriteAnswer,
} from './messages.js';
import { stateLines } from './state-lines.js';
import { actorsOf } from './stranded-state.js';
import { type Write, writeStates } from './write-states.js';

/** A state's size is not known until it is read, so only a few are asked for at once. */
const READS_AT_ONCE = 16;
const FULL_ANSWER_BYTES = 1024 * 1024;

type Place = Record<'name' | 'deployment', string>;

export function deployed({ records }: Reconciler): DeploymentPage {
  const deployments = records.all.flatMap(({ name, current, next }) =>
    actorsOf(current, next).map((deployment) => `${name}/${deployment}`),
  );
  return { deployments };
}

/** The deployments that have state among one page of all actors' keys. */
export async function stored(leader: Reconciler, query: URLSearchParams): Promise<DeploymentPage> {
  const { keys, cursor } = await pageUnder(leader, ACTORS_PREFIX, query);
  return { deployments: [...new Set(keys.map((key) => key.split('/', 2).join('/')))], cursor };
}

export async function keys(
  leader: Reconciler,
  place: Place,
  query: URLSearchParams,
): Promise<KeyPage> {
  const page = await pageUnder(leader, prefixOf(place), query);
  return { ...page, keys: page.keys.map((key) => decodeKey(key)) };
}

/** It takes no lock: the store holds only what has been committed. */
export async function read(
  { store }: Reconciler,
  place: Place,
  json: unknown,
): Promise<ReadAnswer> {
  const wanted = batchOf(json, 'keys').map((key) => storeKeyOf(place, key));
  const records: ReadAnswer['records'] = [];
  let bytes = 0;
  while (records.length < wanted.length && bytes < FULL_ANSWER_BYTES) {
    // It starts with one and doubles, so that large states fill an answer before many are read.
    const count = Math.min(records.length + 1, READS_AT_ONCE);
    const some = wanted.slice(records.length, records.length + count);
    for (const record of await Promise.all(some.map((key) => store.get(key))).catch(explain)) {
      records.push(record ? toBase64(record) : null);
      bytes += record?.length ?? 0;
    }
  }
  return { records };
}

/** For the dashboard, which asks only when someone picks a key, since decoding holds up a proxy. */
export async function show(
  { store }: Reconciler,
  place: Place,
  query: URLSearchParams,
): Promise<StatePage> {
  const offset = countParameter(query, 'offset', { usual: 0, most: Number.MAX_SAFE_INTEGER });
  const record = await store.get(storeKeyOf(place, query.get('key'))).catch(explain);
  if (!record) throw new ServeError(404, 'No state is stored for that key.');
  try {
    return { ...stateLines(decodeState(record), offset), bytes: record.length };
  } catch (error) {
    throw new ServeError(422, messageOf(error));
  }
}

export async function write(leader: Reconciler, place: Place, json: unknown): Promise<WriteAnswer> {
  const overwrite = Object(json).overwrite === true;
  const writes = batchOf(json, 'changes').map((change): Write => {
    const { key, record } = Object(change);
    return { key: storeKeyOf(place, key), value: parseRecord(record), overwrite };
  });
  if (leader.records.get(place.name)?.removal === 'purging') {
    throw new ServeError(409, `${place.name} is being purged. Try again when it has gone.`);
  }
  const isReplica = (id: string): boolean => leader.fleet.replicas.has(id);
  return { outcomes: await writeStates(leader.store, writes, isReplica).catch(explain) };
}

async function pageUnder(
  { store }: Reconciler,
  prefix: string,
  query: URLSearchParams,
): Promise<KeyPage> {
  const page = await store.page(prefix, query.get('cursor') ?? undefined).catch(explain);
  return { ...page, keys: page.keys.map((key) => key.slice(prefix.length)) };
}

function prefixOf({ name, deployment }: Place): string {
  if (NAME_PATTERN.test(name) && NAME_PATTERN.test(deployment)) {
    return actorStateKey(name, deployment, '');
  }
  throw new ServeError(400, `The name of an application or a deployment ${NAME_RULE}.`);
}

function storeKeyOf(place: Place, key: unknown): string {
  if (isActorKey(key)) return prefixOf(place) + encodeURIComponent(key);
  throw new ServeError(400, `A key ${KEY_RULE}.`);
}

function batchOf(json: unknown, field: string): unknown[] {
  const batch: unknown = Object(json)[field];
  if (Array.isArray(batch) && batch.length <= MAX_BATCH_KEYS) return batch;
  throw new ServeError(400, `"${field}" must be a list of at most ${MAX_BATCH_KEYS}.`);
}

function parseRecord(text: unknown): Uint8Array | undefined {
  const record = fromBase64(text);
  if (text === null || (record && record.length <= MAX_RECORD_BYTES)) return record;
  throw new ServeError(
    400,
    `A record must be null, or at most ${MAX_RECORD_BYTES} bytes in base64.`,
  );
}

/** The admin API would add that nothing changed, which is not true of a batch. */
function explain(error: unknown): never {
  throw error instanceof StoreUnavailable ? new ServeError(503, error.message) : error;
}
