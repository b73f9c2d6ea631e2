import type { Tensor } from '@troupe/protocol/codec/tensor';

/** What one model name can do. It needs at least one of the two. */
export interface Model {
  /** Gets the same form of request from `/v1/chat/completions` and from `/v1/responses`. */
  chat?(request: ChatRequest): ChatAnswer | PromiseLike<ChatAnswer>;
  /** Called for each text of a request, side by side, so that a `batch` can gather them. */
  embed?(text: string): Embedding | PromiseLike<Embedding>;
}

export type Vector = readonly number[] | Float32Array | Float64Array | Tensor;

export type Embedding = Vector | { embedding: Vector; usage?: { inputTokens: number } };

export type ChatAnswer = ChatChunk | Iterable<ChatChunk> | AsyncIterable<ChatChunk>;

export type ChatChunk =
  | string
  /** One whole call. `arguments` is JSON text, or an object. */
  | { toolCall: { id?: string; name: string; arguments: string | object } }
  | { usage: Usage }
  | { finishReason: FinishReason };

export interface Usage {
  inputTokens: number;
  outputTokens: number;
}

export type FinishReason = 'stop' | 'length' | 'tool_calls' | 'content_filter';

/** A chat-completions request. A parameter that was `null` is absent. */
export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  /** Both are set, whichever the client sent. */
  max_completion_tokens?: number;
  max_tokens?: number;
  temperature?: number;
  top_p?: number;
  frequency_penalty?: number;
  presence_penalty?: number;
  seed?: number;
  stop?: string[];
  tools?: { type: 'function'; function: FunctionTool }[];
  tool_choice?: 'none' | 'auto' | 'required' | { type: 'function'; function: { name: string } };
  parallel_tool_calls?: boolean;
  response_format?:
    | { type: 'text' | 'json_object' }
    | { type: 'json_schema'; json_schema: OutputSchema };
  user?: string;
  /** Any other parameter, as the client sent it. */
  [parameter: string]: unknown;
}

export interface FunctionTool {
  name: string;
  description?: string;
  /** A JSON Schema. */
  parameters?: Record<string, unknown>;
  strict?: boolean;
}

export interface OutputSchema {
  name: string;
  description?: string;
  schema?: Record<string, unknown>;
  strict?: boolean;
}

/** `content` is a string, unless a user's message holds more than text. */
export type ChatMessage =
  | { role: 'system' | 'developer'; content: string; name?: string }
  | { role: 'user'; content: string | ContentPart[]; name?: string }
  | { role: 'assistant'; content: string; name?: string; tool_calls?: MessageToolCall[] }
  | { role: 'tool'; content: string; tool_call_id: string };

export interface MessageToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export type ContentPart =
  | { type: 'text'; text: string }
  | { type: 'image_url'; image_url: { url: string; detail?: string } }
  | { type: 'input_audio'; input_audio: { data: string; format: string } }
  | { type: 'file'; file: { file_data: string; filename?: string } };
