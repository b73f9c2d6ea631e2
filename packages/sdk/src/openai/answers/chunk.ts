import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import type { FinishReason, Usage } from '../types.js';

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

export interface Chunk {
  toolCall?: ToolCall | undefined;
  usage?: Usage | undefined;
  finishReason?: FinishReason | undefined;
}

const FINISH_REASONS: readonly FinishReason[] = ['stop', 'length', 'tool_calls', 'content_filter'];

/** Checks a chunk that is not text. A wrong one is the application's bug, and so a 500. */
export function readChunk(value: unknown): Chunk {
  const { toolCall, usage, finishReason } = Object(value);
  if (!toolCall && !usage && !finishReason) {
    throw flaw('chat() must give strings, { toolCall }, { usage } or { finishReason }', value);
  }
  if (usage && !(isCount(usage.inputTokens) && isCount(usage.outputTokens))) {
    throw flaw('chat() must give its usage as { inputTokens, outputTokens }', usage);
  }
  if (finishReason && !FINISH_REASONS.includes(finishReason)) {
    throw flaw(
      `chat() must give one of ${FINISH_REASONS.join(', ')} as finishReason`,
      finishReason,
    );
  }
  return { toolCall: toolCall && readToolCall(toolCall), usage, finishReason };
}

function readToolCall(call: Record<string, unknown>): ToolCall {
  const { id = newId('call_'), name, arguments: given } = call;
  const json = typeof given === 'object' && given !== null ? JSON.stringify(given) : given;
  if (
    typeof id === 'string' &&
    id &&
    typeof name === 'string' &&
    name &&
    typeof json === 'string'
  ) {
    return { id, name, arguments: json };
  }
  throw flaw('chat() must give a toolCall as { id?, name, arguments }', call);
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function flaw(rule: string, value: unknown): TypeError {
  const brief = { depth: 1, maxArrayLength: 5, maxStringLength: 100, breakLength: Infinity };
  return new TypeError(`${rule}, not ${inspect(value, brief)}.`);
}

export function newId(prefix: string): string {
  return prefix + randomUUID().replaceAll('-', '');
}
