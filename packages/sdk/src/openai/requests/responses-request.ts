import * as z from 'zod';
import type { ChatRequest } from '../types.js';
import { limitFields, samplingFields } from './chat-request.js';
import { inputSchema } from './responses-input.js';
import {
  functionFields,
  functionType,
  jsonObject,
  list,
  MAX_TOOLS,
  NO_LOGPROBS,
  NOTHING_IS_STORED,
  outputSchemaFields,
  sharedFields,
  TOOL_CHOICES,
  tokenLimit,
  toolMode,
  unsupported,
  withoutNulls,
} from './schema-parts.js';

const SEND_IT_ALL = `${NOTHING_IS_STORED}. Send the whole conversation as input`;

const tool = withoutNulls(z.object({ type: functionType, ...functionFields }));
const chosenTool = z.object({ type: functionType, name: z.string() });

const format = withoutNulls(
  z.discriminatedUnion('type', [
    z.object({ type: z.enum(['text', 'json_object']) }),
    z.object({ type: z.literal('json_schema'), ...outputSchemaFields }),
  ]),
);

export const responsesRequestSchema = withoutNulls(
  z.looseObject({
    ...sharedFields,
    ...samplingFields,
    previous_response_id: unsupported(SEND_IT_ALL),
    conversation: unsupported(SEND_IT_ALL),
    prompt: unsupported(`${NOTHING_IS_STORED}. Send instructions`),
    background: unsupported(NOTHING_IS_STORED, (wanted) => wanted === false),
    include: unsupported(
      NO_LOGPROBS,
      (extras) => Array.isArray(extras) && !extras.includes('message.output_text.logprobs'),
    ),
    // Chat's names for these would otherwise reach the function unchecked.
    messages: unsupported('This route calls it input'),
    max_tokens: unsupported('This route calls it max_output_tokens'),
    max_completion_tokens: unsupported('This route calls it max_output_tokens'),
    response_format: unsupported('This route calls it text.format'),
    input: inputSchema,
    instructions: z.string().optional(),
    max_output_tokens: tokenLimit,
    tools: list(tool, MAX_TOOLS).optional(),
    tool_choice: z.union([toolMode, chosenTool], TOOL_CHOICES).optional(),
    text: withoutNulls(
      z.object({ format: format.optional(), verbosity: z.string().optional() }),
    ).optional(),
    reasoning: withoutNulls(z.object({ effort: z.string().optional() })).optional(),
    metadata: jsonObject.optional(),
  }),
);

export type ResponsesRequest = z.output<typeof responsesRequestSchema>;

/** The same question, as it would have come to /v1/chat/completions. */
export function toChatRequest(request: ResponsesRequest): ChatRequest {
  const { input, instructions, max_output_tokens, tools, tool_choice, text, reasoning, ...rest } =
    request;
  const { background, include, store, stream_options, ...alike } = rest;
  const translated: Partial<ChatRequest> = {
    ...limitFields(max_output_tokens),
    tools: tools?.map(({ type, ...described }) => ({ type, function: described })),
    tool_choice:
      typeof tool_choice === 'object'
        ? { type: 'function', function: { name: tool_choice.name } }
        : tool_choice,
    response_format: text?.format && toResponseFormat(text.format),
    verbosity: text?.verbosity,
    reasoning_effort: reasoning?.effort,
    // A response always tells its usage, so a function that counts only on request must count.
    stream_options: request.stream ? { include_usage: true } : undefined,
  };
  const given = Object.entries(translated).filter(([, value]) => value !== undefined);
  return {
    ...(alike as Partial<ChatRequest>),
    ...Object.fromEntries(given),
    model: request.model,
    messages: instructions ? [{ role: 'system', content: instructions }, ...input] : input,
  };
}

function toResponseFormat(given: z.output<typeof format>): ChatRequest['response_format'] {
  if (given.type !== 'json_schema') return given;
  const { type, ...json_schema } = given;
  return { type, json_schema };
}
