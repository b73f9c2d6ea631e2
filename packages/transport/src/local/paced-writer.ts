import type { Socket } from 'node:net';

const MAX_PASSED_BYTES = 8 * 2 ** 20;

/**
 * Gives a socket a few megabytes at a time. TLS joins and encrypts at once all that it is given, so
 * a backlog of large bodies would otherwise be in memory three times.
 */
export class PacedWriter {
  readonly #waiting: Uint8Array[] = [];
  #waitingBytes = 0;
  #isEnding = false;

  constructor(private readonly socket: Socket) {
    socket.on('drain', () => this.#pass());
    socket.on('close', () => this.#waiting.splice(0));
  }

  get unsentBytes(): number {
    return this.socket.destroyed ? 0 : this.#waitingBytes + this.socket.writableLength;
  }

  write(parts: Uint8Array[]): void {
    for (const part of parts) {
      this.#waiting.push(part);
      this.#waitingBytes += part.length;
    }
    this.#pass();
  }

  end(last: Uint8Array): void {
    this.#isEnding = true;
    this.write([last]);
  }

  #pass(): void {
    const { socket } = this;
    const waiting = this.#waiting;
    let passed = 0;
    socket.cork();
    for (const part of waiting) {
      const room = MAX_PASSED_BYTES - socket.writableLength;
      if (room <= 0) break;
      const piece = part.length > room ? part.subarray(0, room) : part;
      socket.write(piece);
      this.#waitingBytes -= piece.length;
      if (piece !== part) {
        waiting[passed] = part.subarray(room);
        break;
      }
      passed++;
    }
    waiting.splice(0, passed);
    socket.uncork();
    if (this.#isEnding && waiting.length === 0) socket.end();
  }
}
