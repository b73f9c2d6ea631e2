// One line of an export: `{ "key", "state" }`, or `{ "key", "record" }` for what cannot be shown.
import { fromBase64, isActorKey, KEY_RULE } from '@troupe/controller/actors/messages';
import {
  countedBytes,
  decodeState,
  encodeState,
  MAX_RECORD_BYTES,
  MAX_STATE_BYTES,
} from '@troupe/protocol/codec/actor-state';
import { messageOf } from '@troupe/shared/errors/thrown';
import { MAX_LINE_BYTES } from './read-lines.js';
import { stateFromJson } from './state-from-json.js';
import { stateToJson } from './state-to-json.js';
import { inertJson } from './terminal.js';
import { isFields } from './typed-values.js';

const FIELDS = ['key', 'state', 'same', 'bare', 'record'];

export interface KeyRecord {
  key: string;
  record: Buffer;
}

/** A backup must not stop at a damaged record, nor drop it. `problem` says why it is in base64. */
export async function formatLine({
  key,
  record,
}: KeyRecord): Promise<{ line: string; problem?: string }> {
  try {
    const line = inertJson({ key, ...(await stateToJson(decodeState(record))) });
    if (Buffer.byteLength(line) <= MAX_LINE_BYTES) return { line };
    throw new Error('Its JSON would be too long for one line.');
  } catch (error) {
    return {
      line: inertJson({ key, record: record.toString('base64') }),
      problem: messageOf(error),
    };
  }
}

/** Rejects with a sentence that says what is wrong. */
export async function parseLine(line: string): Promise<KeyRecord> {
  const fields = parseJson(line);
  if (!isFields(fields)) throw new Error('It must be an object with a "key" and a "state".');
  const unknown = Object.keys(fields).find((name) => !FIELDS.includes(name));
  if (unknown !== undefined) {
    throw new Error(
      `The field ${inertJson(unknown.slice(0, 40))} is unknown. Put data in "state".`,
    );
  }
  const { key } = fields;
  if (!isActorKey(key)) throw new Error(`Its "key" ${KEY_RULE}.`);
  if ('record' in fields) {
    if ('state' in fields) throw new Error('It has both a "state" and a "record".');
    const record = fromBase64(fields.record);
    if (record && record.length <= MAX_RECORD_BYTES) return { key, record };
    throw new Error(`Its "record" must be the base64 of at most ${MAX_RECORD_BYTES} bytes.`);
  }
  const state = stateFromJson(fields);
  if (state === undefined) throw new Error('It has no "state".');
  const record = await encodeState(state);
  const bytes = await countedBytes(state, record);
  if (bytes <= MAX_STATE_BYTES) return { key, record };
  throw new Error(`Its state is ${bytes} bytes, encoded. The limit is ${MAX_STATE_BYTES}.`);
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (error) {
    throw new Error(`It is not JSON: ${messageOf(error)}. Each key must have one whole line.`);
  }
}
