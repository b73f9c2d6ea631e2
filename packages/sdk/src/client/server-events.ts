/** An event's fields by name, such as `event` and `data`. */
export type ServerEvent = ReadonlyMap<string, string>;

/** Splits a stream into server-sent events, wherever its pieces happen to end. */
export class EventParser {
  readonly #decoder = new TextDecoder();
  #unfinishedLine = '';
  #fields = new Map<string, string>();

  /** The events that this piece completes. */
  *push(bytes: Uint8Array): Generator<ServerEvent> {
    // Only the new text is searched, so a large event costs no more than its length.
    const lines = this.#decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? '';
    for (const line of lines) {
      const [, name, value = ''] = /^([^:\r]*):? ?([^\r]*)/.exec(line) ?? [];
      if (name) this.#add(name, value);
      // A line that begins with a colon is a comment, with which gateways keep a connection alive.
      else if (line[0] !== ':') {
        const event = this.#fields;
        this.#fields = new Map();
        if (event.has('data')) yield event;
      }
    }
  }

  #add(name: string, value: string): void {
    const earlier = this.#fields.get(name);
    this.#fields.set(name, earlier === undefined ? value : `${earlier}\n${value}`);
  }
}
