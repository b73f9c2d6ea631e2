import * as z from 'zod';
import type { ChatMessage, ContentPart } from '../types.js';
import {
  functionType,
  list,
  MAX_PARTS,
  MAX_TOOLS,
  NOTHING_IS_STORED,
  textOr,
  unsupported,
  withoutNulls,
} from './schema-parts.js';

export const storedFile = unsupported(`${NOTHING_IS_STORED}. Send the file itself`);

/** Clients differ in whether they send text as a string or as parts. A function need not care. */
export function joinIfText(parts: ContentPart[]): string | ContentPart[] {
  return parts.every((part) => part.type === 'text') ? joinText(parts) : parts;
}

export function joinText(parts: { text: string }[]): string {
  return parts.map(({ text }) => text).join('\n');
}

const textPart = z.object({ type: z.literal('text'), text: z.string() });
const refusalPart = z
  .object({ type: z.literal('refusal'), refusal: z.string() })
  .transform(({ refusal }) => ({ text: refusal }));

const userPart = z.discriminatedUnion('type', [
  textPart,
  z.object({
    type: z.literal('image_url'),
    image_url: withoutNulls(z.object({ url: z.string(), detail: z.string().optional() })),
  }),
  z.object({
    type: z.literal('input_audio'),
    input_audio: z.object({ data: z.string(), format: z.string() }),
  }),
  z.object({
    type: z.literal('file'),
    file: withoutNulls(
      z.object({ file_id: storedFile, file_data: z.string(), filename: z.string().optional() }),
    ),
  }),
]);

function content<Part>(part: z.ZodType<Part>): z.ZodType<Part[]> {
  return textOr(list(part, MAX_PARTS), (text) => ({ type: 'text', text }));
}

const text = content(z.discriminatedUnion('type', [textPart, refusalPart])).transform(joinText);
const name = z.string().optional();

const toolCall = z.looseObject({
  id: z.string(),
  type: functionType,
  function: z.object({ name: z.string(), arguments: z.string() }),
});

export const messageSchema: z.ZodType<ChatMessage> = withoutNulls(
  z.discriminatedUnion('role', [
    z.looseObject({ role: z.enum(['system', 'developer']), content: text, name }),
    z.looseObject({
      role: z.literal('user'),
      content: content(userPart).transform(joinIfText),
      name,
    }),
    z.looseObject({
      role: z.literal('assistant'),
      content: text.default(''),
      name,
      tool_calls: list(toolCall, MAX_TOOLS).optional(),
    }),
    z.looseObject({ role: z.literal('tool'), content: text, tool_call_id: z.string() }),
  ]),
);
