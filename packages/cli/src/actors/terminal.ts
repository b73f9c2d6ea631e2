// What `troupe actors` shows. Keys and state come from clients, who must not drive the terminal.
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

const PROGRESS_PERIOD_MS = 100;
/** Characters that a terminal acts on, and that `JSON.stringify` leaves as they are. */
const ACTIVE = /[\x7f-\x9f\u2028\u2029\p{Bidi_Control}]/gu;

export function inertJson(value: unknown, indent?: number): string {
  const escaped = (text: string): string =>
    `\\u${text.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(ACTIVE, escaped);
}

/** The key itself, or a JSON string if it could not otherwise be read back from its line. */
export function listedKey(key: string): string {
  return /^["\s]|\s$|\p{Cc}/u.test(key) || key.search(ACTIVE) >= 0 ? inertJson(key) : key;
}

export function countKeys(count: number): string {
  return `${count.toLocaleString('en-US')} ${count === 1 ? 'key' : 'keys'}`;
}

/** Writes at the reader's pace. False if the reader has had enough, as `head` soon has. */
export async function print(text: string): Promise<boolean> {
  // Node.js ignores a short write to a file, so only the write after it shows that a disk is full.
  const bytes = Buffer.from(text);
  for (const part of [bytes.subarray(0, -1), bytes.subarray(-1)]) {
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) => {
      process.stdout.write(part, resolve);
    });
    if (error?.code === 'EPIPE') return false;
    if (error) throw new OperatorError(`Cannot write the output: ${messageOf(error)}.`);
  }
  return true;
}

/** One line of standard error that is rewritten in place. Only a terminal gets it. */
export class Progress {
  #width = 0;
  #shownAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly enabled = true) {}

  show(describe: () => string): void {
    if (!this.enabled || !process.stderr.isTTY) return;
    if (performance.now() - this.#shownAt < PROGRESS_PERIOD_MS) return;
    const text = describe().padEnd(this.#width);
    process.stderr.write(`\r${text}`);
    [this.#width, this.#shownAt] = [text.length, performance.now()];
  }

  clear(): void {
    if (this.#width > 0) process.stderr.write(`\r${' '.repeat(this.#width)}\r`);
    [this.#width, this.#shownAt] = [0, Number.NEGATIVE_INFINITY];
  }

  /** A line that stays, on a terminal or not. */
  say(message: string): void {
    this.clear();
    console.error(message);
  }
}
