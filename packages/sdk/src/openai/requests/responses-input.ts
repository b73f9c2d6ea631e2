// The `input` of a request to /v1/responses, as chat messages.
import * as z from 'zod';
import type { ChatMessage, ContentPart } from '../types.js';
import { joinIfText, joinText, storedFile } from './chat-messages.js';
import {
  list,
  MAX_MESSAGES,
  MAX_PARTS,
  NOTHING_IS_STORED,
  textOr,
  unsupported,
  withoutNulls,
} from './schema-parts.js';

const SEND_THE_ITEM =
  `${NOTHING_IS_STORED}, so send the item itself and not a reference. With the AI SDK, ` +
  'set providerOptions: { openai: { store: false } }, or use provider.chat(model)';

const textParts = [
  z
    .object({ type: z.enum(['input_text', 'output_text']), text: z.string() })
    .transform(({ text }) => ({ type: 'text' as const, text })),
  z
    .object({ type: z.literal('refusal'), refusal: z.string() })
    .transform(({ refusal }) => ({ type: 'text' as const, text: refusal })),
] as const;

const imagePart = z
  .object({
    type: z.literal('input_image'),
    file_id: storedFile,
    image_url: z.string(),
    detail: z.string().optional(),
  })
  .transform(
    ({ image_url: url, detail }): ContentPart => ({
      type: 'image_url',
      image_url: { url, ...(detail && { detail }) },
    }),
  );

const filePart = z
  .object({
    type: z.literal('input_file'),
    file_id: storedFile,
    file_url: unsupported('This server fetches no files. Send file_data'),
    file_data: z.string(),
    filename: z.string().optional(),
  })
  .transform(({ type: _, ...file }): ContentPart => ({ type: 'file', file }));

function content<Part>(part: z.ZodType<Part>): z.ZodType<Part[]> {
  return textOr(list(withoutNulls(part), MAX_PARTS), (text) => ({ type: 'input_text', text }));
}

const text = content(z.discriminatedUnion('type', textParts)).transform(joinText);
const anyContent = content(z.discriminatedUnion('type', [...textParts, imagePart, filePart]));
const messageType = z.literal('message').optional();

const item = z.discriminatedUnion(
  'type',
  [
    z.discriminatedUnion('role', [
      z.object({
        type: messageType,
        role: z.literal('user'),
        content: anyContent.transform(joinIfText),
      }),
      z.object({
        type: messageType,
        role: z.enum(['system', 'developer', 'assistant']),
        content: text,
      }),
    ]),
    z.object({
      type: z.literal('function_call'),
      call_id: z.string(),
      name: z.string(),
      arguments: z.string(),
    }),
    z.object({ type: z.literal('function_call_output'), call_id: z.string(), output: text }),
    z.object({ type: z.literal('reasoning') }),
    z
      .object({ type: z.literal('item_reference') })
      .refine(() => false, { error: SEND_THE_ITEM, params: { code: 'unsupported_parameter' } }),
  ],
  'Expected "message", "function_call" or "function_call_output"',
);

/** Another server's `reasoning` items are left out: only the model that made them can read them. */
function toMessages(items: z.output<typeof item>[]): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (const each of items) {
    if ('role' in each) {
      const { type: _, ...message } = each;
      messages.push(message);
    } else if (each.type === 'function_call_output') {
      messages.push({ role: 'tool', tool_call_id: each.call_id, content: each.output });
    } else if (each.type === 'function_call') {
      // In a chat, the text and all the calls of one turn are one message.
      let turn = messages.at(-1);
      if (turn?.role !== 'assistant') {
        turn = { role: 'assistant', content: '' };
        messages.push(turn);
      }
      const { call_id: id, name, arguments: json } = each;
      turn.tool_calls ??= [];
      turn.tool_calls.push({ id, type: 'function', function: { name, arguments: json } });
    }
  }
  return messages;
}

export const inputSchema: z.ZodType<ChatMessage[]> = textOr(
  list(withoutNulls(item), MAX_MESSAGES, 1),
  (text) => ({ role: 'user', content: text }),
)
  .transform(toMessages)
  .refine((messages) => messages.length > 0, 'Expected at least one message');
