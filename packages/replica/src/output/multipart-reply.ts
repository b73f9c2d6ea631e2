import { stringifyJson } from '@troupe/protocol/codec/json';
import type { Reply } from './reply.js';

/** Whether a result is an object with a file among its fields, which JSON cannot carry. */
export function hasFileField(value: unknown): value is Record<string, unknown> {
  if ((value as object | null)?.constructor !== Object) return false;
  for (const name in value as object) {
    const field = (value as Record<string, unknown>)[name];
    if (typeof field === 'object' && field instanceof Blob) return true;
  }
  return false;
}

/** A form as `io.fields` reads one: files and text as they are, and other values as JSON. */
export async function multipartReply(fields: Record<string, unknown>): Promise<Reply> {
  const form = new FormData();
  for (const [name, field] of Object.entries(fields)) {
    if (field === undefined) continue;
    const isVerbatim = typeof field === 'string' || field instanceof Blob;
    form.append(name, isVerbatim ? field : stringifyJson(field));
  }
  const message = new Response(form);
  return {
    head: { kind: 'response', status: 200, headers: [...message.headers].flat() },
    body: new Uint8Array(await message.arrayBuffer()),
  };
}
