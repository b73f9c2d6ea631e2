/** Lets a number of tasks run at once. The rest start in the order in which they came. */
export class Places {
  readonly #waiting: (() => void)[] = [];
  #taken = 0;

  constructor(readonly count: number) {}

  async run(task: () => Promise<void>): Promise<void> {
    if (this.#taken < this.count) this.#taken++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      await task();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#taken--;
    }
  }
}
