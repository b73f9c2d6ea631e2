/** The listeners of `JobStore.watch`, by topic. */
export class Topics {
  readonly #listeners = new Map<string, Set<() => void>>();

  /** `onChange` is told of a topic's first listener, and when its last has gone. */
  constructor(private readonly onChange?: (topic: string, isWatched: boolean) => void) {}

  get names(): string[] {
    return [...this.#listeners.keys()];
  }

  watch(topic: string, listener: () => void): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    if (listeners.size === 1 && this.onChange) this.onChange(topic, true);
    else queueMicrotask(listener);
    return () => {
      if (!listeners.delete(listener) || listeners.size > 0) return;
      this.#listeners.delete(topic);
      this.onChange?.(topic, false);
    };
  }

  notify(topic: string): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener();
  }
}
