import { newId, type ToolCall } from './chunk.js';

export interface ResponseEvent {
  type: string;
  [field: string]: unknown;
}

type Events = Generator<ResponseEvent>;

/** The `output` of a response as it grows. Each step gives the events that tell a client of it. */
export class OutputItems {
  readonly finished: object[] = [];
  /** The message that more text would join. */
  #open: { id: string; text: string } | undefined = undefined;

  *addText(delta: string): Events {
    const open = this.#open ?? (yield* this.#openMessage());
    open.text += delta;
    yield {
      type: 'response.output_text.delta',
      ...this.#placeOfText(open.id),
      delta,
      logprobs: [],
    };
  }

  *addToolCall({ id: call_id, name, arguments: json }: ToolCall): Events {
    yield* this.closeMessage('completed');
    const item = { id: newId('fc_'), type: 'function_call', call_id, name };
    const place = { item_id: item.id, output_index: this.finished.length };
    yield this.#added({ ...item, arguments: '' });
    yield { type: 'response.function_call_arguments.delta', ...place, delta: json };
    yield { type: 'response.function_call_arguments.done', ...place, name, arguments: json };
    yield this.#done({ ...item, status: 'completed', arguments: json });
  }

  *#openMessage(): Generator<ResponseEvent, { id: string; text: string }> {
    const id = newId('msg_');
    this.#open = { id, text: '' };
    yield this.#added({ id, type: 'message', role: 'assistant', content: [] });
    yield { type: 'response.content_part.added', ...this.#placeOfText(id), part: textPart('') };
    return this.#open;
  }

  *closeMessage(status: 'completed' | 'incomplete'): Events {
    if (!this.#open) return;
    const { id, text } = this.#open;
    this.#open = undefined;
    const part = textPart(text);
    yield { type: 'response.output_text.done', ...this.#placeOfText(id), text, logprobs: [] };
    yield { type: 'response.content_part.done', ...this.#placeOfText(id), part };
    yield this.#done({ id, type: 'message', role: 'assistant', status, content: [part] });
  }

  #placeOfText(item_id: string): object {
    return { item_id, output_index: this.finished.length, content_index: 0 };
  }

  #added(item: object): ResponseEvent {
    const output_index = this.finished.length;
    const begun = { ...item, status: 'in_progress' };
    return { type: 'response.output_item.added', output_index, item: begun };
  }

  #done(item: object): ResponseEvent {
    return { type: 'response.output_item.done', output_index: this.finished.push(item) - 1, item };
  }
}

function textPart(text: string): object {
  return { type: 'output_text', text, annotations: [], logprobs: [] };
}
