import { Duplex } from 'node:stream';

/** One end of a connection that never leaves the process. A writer waits for its reader. */
export class MemorySocket extends Duplex {
  remoteAddress: string | undefined;
  /** How frameworks tell https from http. */
  encrypted = false;
  #peer!: MemorySocket;
  #resumeWriter: (() => void) | undefined;

  static pair(): [MemorySocket, MemorySocket] {
    const [one, other] = [new MemorySocket(), new MemorySocket()];
    one.#peer = other;
    other.#peer = one;
    return [one, other];
  }

  override _read(): void {
    const resume = this.#resumeWriter;
    this.#resumeWriter = undefined;
    resume?.();
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    // A copy, since a writer may use its buffer again once it is told that the write is done.
    const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
    const peer = this.#peer;
    // As on a real socket, the reader does not run inside the writer's call.
    process.nextTick(() => {
      if (peer.destroyed || bytes.length === 0) return done();
      peer.#resumeWriter = done;
      peer.push(bytes);
    });
  }

  /** What `node:http` calls when it has no more use for a connection. */
  destroySoon(): void {
    this.end(() => this.destroy());
  }

  // Applications call these on a request's socket. The real connection is the proxy's to manage.

  address(): object {
    return {};
  }

  setTimeout(): this {
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}
