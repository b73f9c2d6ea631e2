const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
/** White space, and the end-of-file mark that `copy` adds on Windows. */
const BLANK = new Set([0x20, 0x09, 0x1a]);
const BYTE_ORDER_MARK = Buffer.from('\ufeff');
const NOTHING: Buffer = Buffer.alloc(0);

export interface Line {
  bytes: Uint8Array;
  /** As an editor counts, so with the blank lines. */
  number: number;
}

/** Cuts UTF-8 into lines, which may end in LF, CRLF or CR, or with the text. Blank ones are skipped. */
export class LineSplitter {
  #piece = NOTHING;
  #at = 0;
  /** Remembered, or a piece that has none of one would be searched to its end for every line. */
  #nextLineFeed = -1;
  #nextReturn = -1;
  #afterReturn = false;
  /** The start of a line that earlier pieces held. It doubles, so tiny pieces cost no more. */
  #start = NOTHING;
  #startLength = 0;
  #number = 1;

  constructor(
    private readonly maxLineBytes: number,
    private readonly tooLong: (number: number) => Error,
  ) {}

  /** Call it once `next` has given nothing. */
  feed(bytes: Uint8Array): void {
    this.#piece = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#at = 0;
    this.#nextLineFeed = this.#nextReturn = -1;
  }

  next(): Line | undefined {
    const piece = this.#piece;
    while (this.#at < piece.length) {
      if (this.#afterReturn && piece[this.#at] === LINE_FEED) this.#at++;
      if (this.#nextLineFeed < this.#at) this.#nextLineFeed = this.#find(LINE_FEED);
      if (this.#nextReturn < this.#at) this.#nextReturn = this.#find(CARRIAGE_RETURN);
      const end = Math.min(this.#nextLineFeed, this.#nextReturn);
      const part = piece.subarray(this.#at, end);
      if (this.#startLength + part.length > this.maxLineBytes) throw this.tooLong(this.#number);
      this.#afterReturn = piece[end] === CARRIAGE_RETURN;
      this.#at = end + 1;
      if (end === piece.length) this.#keep(part);
      else {
        const line = this.finish(part);
        if (line) return line;
      }
    }
    return undefined;
  }

  /** Ends the line that has been begun. */
  finish(rest = NOTHING): Line | undefined {
    let bytes = rest;
    if (this.#startLength > 0) {
      this.#keep(rest);
      bytes = this.#start.subarray(0, this.#startLength);
      this.#start = NOTHING;
      this.#startLength = 0;
    }
    // On any line, since files are joined with their marks.
    if (bytes[0] === BYTE_ORDER_MARK[0] && BYTE_ORDER_MARK.equals(bytes.subarray(0, 3))) {
      bytes = bytes.subarray(3);
    }
    const number = this.#number++;
    return bytes.every((byte) => BLANK.has(byte)) ? undefined : { bytes, number };
  }

  #find(byte: number): number {
    const at = this.#piece.indexOf(byte, this.#at);
    return at < 0 ? this.#piece.length : at;
  }

  #keep(part: Buffer): void {
    const length = this.#startLength + part.length;
    if (length > this.#start.length) {
      const grown = Buffer.allocUnsafe(Math.min(2 * length, this.maxLineBytes));
      this.#start.copy(grown, 0, 0, this.#startLength);
      this.#start = grown;
    }
    part.copy(this.#start, this.#startLength);
    this.#startLength = length;
  }
}

export async function* linesOf(
  pieces: AsyncIterable<Uint8Array>,
  splitter: LineSplitter,
): AsyncGenerator<Line> {
  for await (const piece of pieces) {
    splitter.feed(piece);
    for (let line = splitter.next(); line; line = splitter.next()) yield line;
  }
  const last = splitter.finish();
  if (last) yield last;
}
