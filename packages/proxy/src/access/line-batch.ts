/** A pipe keeps a write of up to 4 KiB whole, so the lines of several workers do not mix. */
const MAX_BATCH_LENGTH = 4000;

/** Joins the lines of one event-loop turn, since a write costs more than making a line does. */
export class LineBatch {
  #text = '';
  #count = 0;
  #isDue = false;

  constructor(private readonly write: (text: string, count: number) => void) {}

  add(line: string): void {
    if (this.#text.length + line.length > MAX_BATCH_LENGTH) this.flush();
    this.#text += line;
    this.#count++;
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      this.flush();
    });
  }

  flush(): void {
    if (this.#count > 0) this.write(this.#text, this.#count);
    this.#text = '';
    this.#count = 0;
  }
}
