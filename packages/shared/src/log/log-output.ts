import type { Writable } from 'node:stream';

/** Some 20,000 ordinary lines: enough for a log collector that pauses or restarts. */
export const MAX_UNREAD_LENGTH = 4 << 20;

/** Writes lines to a stream, and drops those that it cannot take. It says how many, afterwards. */
export class LogOutput {
  #dropped = 0;
  /** Stays set until the reader has caught up, so that the log gets one gap and not many. */
  #full = false;

  constructor(
    private readonly stream: Writable,
    private readonly describeGap: (droppedLines: number) => string,
  ) {
    // A write that fails, on a full disk or a closed pipe, is counted in its callback.
    stream.on('error', () => {});
  }

  /** Whether lines have been lost since the stream last took all that it was given. */
  get isDropping(): boolean {
    return this.#dropped > 0;
  }

  /** `text` holds `count` whole lines. */
  write(text: string, count = 1): void {
    this.#full ||= this.stream.writableLength > MAX_UNREAD_LENGTH;
    if (this.#full) this.#dropped += count;
    else this.stream.write(text, (error) => this.#afterWrite(error, count));
  }

  #afterWrite(error: Error | null | undefined, count: number): void {
    if (error) this.#dropped += count;
    if (this.stream.writableLength > 0) return;
    this.#full = false;
    if (error || this.#dropped === 0) return;
    const dropped = this.#dropped;
    this.#dropped = 0;
    this.stream.write(this.describeGap(dropped), (failed) => {
      if (failed) this.#dropped += dropped;
    });
  }
}
