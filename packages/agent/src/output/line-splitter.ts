import { StringDecoder } from 'node:string_decoder';
import { RECORD_MARK } from '@troupe/protocol/agent/messages';

/** In UTF-16 units. The rest of a longer line is skipped as it arrives, and never held. */
export const MAX_LINE_LENGTH = 128 * 1024;

/** Cuts a byte stream into lines. A record starts a new line, even after unfinished text. */
export class LineSplitter {
  readonly #decoder = new StringDecoder('utf8');
  #unfinished = '';

  constructor(private readonly onLine: (line: string) => void) {}

  /** Returns how many lines the chunk ended. */
  push(chunk: Buffer): number {
    const pieces = this.#decoder.write(chunk).split('\n');
    const rest = pieces.pop() as string;
    for (const piece of pieces) {
      this.#append(piece);
      this.flush();
    }
    this.#append(rest);
    return pieces.length;
  }

  flush(): void {
    const line = this.#unfinished;
    this.#unfinished = '';
    if (line.trim() !== '') this.onLine(line);
  }

  #append(piece: string): void {
    const mark = piece.lastIndexOf(RECORD_MARK);
    if (mark > 0) this.#extend(piece.slice(0, mark));
    if (mark >= 0) this.flush();
    this.#extend(mark > 0 ? piece.slice(mark) : piece);
  }

  #extend(text: string): void {
    this.#unfinished += text.slice(0, MAX_LINE_LENGTH - this.#unfinished.length);
  }
}
