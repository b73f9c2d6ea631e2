import * as z from 'zod';
import type { ChatRequest } from '../types.js';
import { messageSchema } from './chat-messages.js';
import {
  functionFields,
  functionType,
  list,
  MAX_MESSAGES,
  MAX_TOOLS,
  NO_LOGPROBS,
  outputSchemaFields,
  sharedFields,
  TOOL_CHOICES,
  textOr,
  tokenLimit,
  toolMode,
  unsupported,
  withoutNulls,
} from './schema-parts.js';

const MAX_STOP_SEQUENCES = 1024;
const ONLY_TEXT = 'An answer can hold only text and tool calls';
const USE_TOOLS = 'Use tools and tool_choice, which have replaced it';

const penalty = z.number().min(-2).max(2).optional();
const tool = z.object({ type: functionType, function: withoutNulls(z.object(functionFields)) });
const chosenTool = z.object({ type: functionType, function: z.object({ name: z.string() }) });

const responseFormat = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'json_object']) }),
  z.object({
    type: z.literal('json_schema'),
    json_schema: withoutNulls(z.object(outputSchemaFields)),
  }),
]);

/** Parameters that both routes have, and that only the function can honour. */
export const samplingFields = {
  frequency_penalty: penalty,
  presence_penalty: penalty,
  // Not `z.int()`, which refuses the 64-bit seeds that clients draw.
  seed: z.number().optional(),
  stop: textOr(list(z.string(), MAX_STOP_SEQUENCES)).optional(),
  n: unsupported('Only one answer can be made for a request', (count) => count === 1),
};

/** A function that read only one of the limit's two names would overrun it for some clients. */
export function limitFields(limit: number | undefined): Partial<ChatRequest> {
  return limit === undefined ? {} : { max_completion_tokens: limit, max_tokens: limit };
}

export const chatRequestSchema: z.ZodType<ChatRequest> = withoutNulls(
  z.looseObject({
    ...sharedFields,
    ...samplingFields,
    messages: list(messageSchema, MAX_MESSAGES, 1),
    stream_options: withoutNulls(z.object({ include_usage: z.boolean().optional() })).optional(),
    max_completion_tokens: tokenLimit,
    max_tokens: tokenLimit,
    tools: list(tool, MAX_TOOLS).optional(),
    tool_choice: z.union([toolMode, chosenTool], TOOL_CHOICES).optional(),
    response_format: responseFormat.optional(),
    logprobs: unsupported(NO_LOGPROBS, (wanted) => wanted === false),
    modalities: unsupported(
      ONLY_TEXT,
      (kinds) => Array.isArray(kinds) && kinds.every((kind) => kind === 'text'),
    ),
    audio: unsupported(ONLY_TEXT),
    functions: unsupported(USE_TOOLS),
    function_call: unsupported(USE_TOOLS),
    web_search_options: unsupported('Only function tools are supported'),
  }),
).transform((request) => ({
  ...request,
  ...limitFields(request.max_completion_tokens ?? request.max_tokens),
}));
