// An answer in the form of /v1/responses.
import type { ResponsesRequest } from '../requests/responses-request.js';
import type { FinishReason, Usage } from '../types.js';
import type { Answer } from './answer.js';
import { newId } from './chunk.js';
import { eventStream } from './event-stream.js';
import { OutputItems, type ResponseEvent } from './output-items.js';

const WHY_INCOMPLETE: Partial<Record<FinishReason, string>> = {
  length: 'max_output_tokens',
  content_filter: 'content_filter',
};

export async function modelResponse(request: ResponsesRequest, answer: Answer): Promise<Response> {
  const events = eventsOf(request, answer);
  if (request.stream) return eventStream(numbered(events), answer);
  // The last event holds the whole response.
  let last: ResponseEvent | undefined;
  for await (const event of events) last = event;
  return Response.json(last?.response);
}

async function* eventsOf(request: ResponsesRequest, answer: Answer): AsyncGenerator<ResponseEvent> {
  const begun = emptyResponse(request);
  yield { type: 'response.created', response: begun };
  yield { type: 'response.in_progress', response: begun };

  const output = new OutputItems();
  for await (const piece of answer.piecesToKeep()) {
    yield* typeof piece === 'string' ? output.addText(piece) : output.addToolCall(piece);
  }
  const reason = WHY_INCOMPLETE[answer.finishReason];
  const status = reason ? 'incomplete' : 'completed';
  yield* output.closeMessage(status);
  const response = {
    ...begun,
    status,
    incomplete_details: reason ? { reason } : null,
    output: output.finished,
    usage: answer.usage ? usageOf(answer.usage) : null,
  };
  yield { type: `response.${status}`, response };
}

async function* numbered(events: AsyncIterable<ResponseEvent>): AsyncGenerator<string> {
  let count = 0;
  for await (const event of events) {
    const data = JSON.stringify({ ...event, sequence_number: count++ });
    yield `event: ${event.type}\ndata: ${data}\n\n`;
  }
}

function emptyResponse(request: ResponsesRequest): object {
  return {
    id: newId('resp_'),
    object: 'response',
    created_at: Math.floor(Date.now() / 1000),
    model: request.model,
    status: 'in_progress',
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
    store: false,
    previous_response_id: null,
    instructions: request.instructions ?? null,
    max_output_tokens: request.max_output_tokens ?? null,
    temperature: request.temperature ?? null,
    top_p: request.top_p ?? null,
    tools: request.tools ?? [],
    tool_choice: request.tool_choice ?? 'auto',
    parallel_tool_calls: request.parallel_tool_calls ?? true,
    text: { format: { type: 'text' }, ...request.text },
    metadata: request.metadata ?? {},
  };
}

function usageOf({ inputTokens, outputTokens }: Usage): object {
  return {
    input_tokens: inputTokens,
    output_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
}
