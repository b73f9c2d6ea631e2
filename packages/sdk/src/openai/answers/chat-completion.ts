// An answer in the form of /v1/chat/completions.
import type { ChatRequest, FinishReason, MessageToolCall, Usage } from '../types.js';
import type { Answer } from './answer.js';
import { newId, type ToolCall } from './chunk.js';
import { eventStream } from './event-stream.js';

export function chatCompletion(request: ChatRequest, answer: Answer): Response | Promise<Response> {
  return request.stream ? eventStream(events(request, answer), answer) : whole(request, answer);
}

async function whole(request: ChatRequest, answer: Answer): Promise<Response> {
  let text = '';
  const calls: MessageToolCall[] = [];
  for await (const piece of answer.piecesToKeep()) {
    if (typeof piece === 'string') text += piece;
    else calls.push(toolCallOf(piece));
  }
  const message = {
    role: 'assistant',
    content: text,
    refusal: null,
    ...(calls.length > 0 && { content: text || null, tool_calls: calls }),
  };
  return Response.json({
    ...headOf('chat.completion', request),
    choices: [{ index: 0, message, logprobs: null, finish_reason: answer.finishReason }],
    usage: answer.usage && usageOf(answer.usage),
  });
}

async function* events(request: ChatRequest, answer: Answer): AsyncGenerator<string> {
  const tellsUsage = request.stream_options?.include_usage === true;
  const head = { ...headOf('chat.completion.chunk', request), ...(tellsUsage && { usage: null }) };
  const event = (fields: object): string => `data: ${JSON.stringify({ ...head, ...fields })}\n\n`;
  const choice = (delta: object, finish_reason: FinishReason | null = null): string =>
    event({ choices: [{ index: 0, delta, logprobs: null, finish_reason }] });

  yield choice({ role: 'assistant', content: '' });
  let calls = 0;
  for await (const piece of answer.pieces()) {
    if (typeof piece === 'string') yield choice({ content: piece });
    else yield choice({ tool_calls: [{ index: calls++, ...toolCallOf(piece) }] });
  }
  yield choice({}, answer.finishReason);
  if (tellsUsage && answer.usage) yield event({ choices: [], usage: usageOf(answer.usage) });
  yield 'data: [DONE]\n\n';
}

function headOf(object: string, { model }: ChatRequest): object {
  return { id: newId('chatcmpl-'), object, created: Math.floor(Date.now() / 1000), model };
}

function toolCallOf({ id, ...called }: ToolCall): MessageToolCall {
  return { id, type: 'function', function: called };
}

function usageOf({ inputTokens, outputTokens }: Usage): object {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
}
