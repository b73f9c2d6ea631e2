import { attach, VALUE_PART } from '@troupe/protocol/call/attachments';
import type { Form } from './form.js';
import { readJsonBody } from './read-json.js';

/** The input that a form from the typed client stands for. Nothing, for any other form. */
export function attachedValue(form: Form): Promise<unknown> | undefined {
  const [json] = form.parts.get(VALUE_PART) ?? [];
  if (typeof json !== 'string') return undefined;
  return attach(readJsonBody(Buffer.from(json)), Object.entries(form.toObject()));
}
