import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FinishReason, Usage } from '../types.js';
import { readChunk, type ToolCall } from './chunk.js';
import { type ChunkSource, sourceOf } from './chunk-source.js';

/** Text, which is never empty, or a whole tool call. */
export type Piece = string | ToolCall;

/** A function that never really waits would keep the event loop from hearing of an abort. */
const MAX_TURN_MS = 5;
const MAX_KEPT_CHARACTERS = 16 * 2 ** 20;

/** One run of a `chat` function, whichever way it answers. An abort stops it. */
export class Answer {
  /** The last that the function reported, if any. */
  usage: Usage | undefined = undefined;
  #reason: FinishReason | undefined = undefined;
  #calledTools = false;
  #first: IteratorResult<Piece> = { done: true, value: undefined };
  #stopping: Promise<void> | undefined = undefined;
  readonly #rest = this.#read();

  private constructor(
    private readonly source: ChunkSource,
    private readonly signal: AbortSignal,
  ) {}

  /** Waits for the first piece, so that an error before it can still have a status of its own. */
  static async begin(result: unknown, signal: AbortSignal): Promise<Answer> {
    const answer = new Answer(sourceOf(await result), signal);
    signal.addEventListener('abort', () => void answer.stop(), { once: true });
    answer.#first = await answer.#rest.next();
    return answer;
  }

  /** Known once the pieces have ended. */
  get finishReason(): FinishReason {
    return this.#reason ?? (this.#calledTools ? 'tool_calls' : 'stop');
  }

  async *pieces(): AsyncGenerator<Piece> {
    if (this.#first.done) return;
    yield this.#first.value;
    yield* this.#rest;
  }

  /** For a reader that holds on to every piece, and so needs a limit. */
  async *piecesToKeep(): AsyncGenerator<Piece> {
    let characters = 0;
    for await (const piece of this.pieces()) {
      characters += (typeof piece === 'string' ? piece : JSON.stringify(piece)).length;
      if (characters > MAX_KEPT_CHARACTERS) {
        await this.stop();
        throw new RangeError(`chat() gave over ${MAX_KEPT_CHARACTERS} characters in one answer.`);
      }
      yield piece;
    }
  }

  /** Never rejects: it is called when the answer has ended, or has failed for another reason. */
  stop(): Promise<void> {
    this.#stopping ??= (async () => void (await this.source.stop()))().catch(() => {});
    return this.#stopping;
  }

  async *#read(): AsyncGenerator<Piece> {
    // A token may end in half a surrogate pair, which clients in other languages cannot join.
    let half = '';
    let turnBegan = performance.now();
    try {
      for (;;) {
        this.signal.throwIfAborted();
        const { done, value } = await this.source.next();
        if (done) break;
        if (typeof value === 'string') {
          const text = half + value;
          half = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
          if (text !== half) yield text.slice(0, text.length - half.length);
        } else {
          const { toolCall, usage = this.usage, finishReason = this.#reason } = readChunk(value);
          this.usage = usage;
          this.#reason = finishReason;
          this.#calledTools ||= Boolean(toolCall);
          if (toolCall) yield toolCall;
        }
        if (performance.now() - turnBegan > MAX_TURN_MS) {
          await nextTurn();
          turnBegan = performance.now();
        }
      }
      // A source that was stopped ends like one that has finished.
      this.signal.throwIfAborted();
      if (half) yield half.toWellFormed();
    } finally {
      await this.stop();
    }
  }
}
