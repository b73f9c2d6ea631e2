// What `troupe actors` and the admin API say to each other. State travels as its stored record, in
// base64: the command translates it, since the controller's process may also be a busy proxy.
import { MAX_KEY_BYTES } from '@troupe/protocol/call/query';

/** The most keys that one request may read or write. */
export const MAX_BATCH_KEYS = 1000;

/** Deployments, each as `application/deployment`. */
export interface DeploymentPage {
  deployments: string[];
  cursor?: string | undefined;
}

export interface ReadAnswer {
  /** For as many of the first keys as fit an answer, and at least one. Null where there is none. */
  records: (string | null)[];
}

export interface StateChange {
  key: string;
  /** Null deletes the state. */
  record: string | null;
}

export interface WriteRequest {
  changes: StateChange[];
  overwrite: boolean;
}

/** `exists`: it has another state, which is kept. `busy`: a call held its lock for too long. */
export type WriteOutcome = 'written' | 'exists' | 'busy';

export interface WriteAnswer {
  outcomes: WriteOutcome[];
}

export const KEY_RULE = `must be Unicode text of 1 to ${MAX_KEY_BYTES} bytes`;

export function isActorKey(key: unknown): key is string {
  if (typeof key !== 'string' || key === '') return false;
  return Buffer.byteLength(key) <= MAX_KEY_BYTES && key.isWellFormed();
}

/** Undefined unless it is exactly base64: `Buffer.from` would skip whatever it cannot read. */
export function fromBase64(text: unknown): Buffer | undefined {
  const bytes = typeof text === 'string' ? Buffer.from(text, 'base64') : undefined;
  return bytes?.toString('base64') === text ? bytes : undefined;
}

export function toBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString('base64');
}
