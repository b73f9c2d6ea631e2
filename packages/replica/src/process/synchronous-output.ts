// Node.js queues what a pipe cannot take yet. Writing synchronously lets a replica's last words
// survive a crash, and makes a flood of output slow it down instead of filling its memory.
import { writeSync } from 'node:fs';
import type { Writable } from 'node:stream';

const FULL_PIPE_WAIT_MS = 1;
const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/** `_write` and `_writev` are the documented way to give a stream its implementation. */
export function makeSynchronous(stream: Writable & { fd: number }): void {
  const _write = (chunk: string | Buffer, encoding: BufferEncoding, done: () => void): void => {
    writeWhole(stream.fd, typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk);
    done();
  };
  Object.assign(stream, { _write, _writev: undefined });
}

export function writeWhole(fd: number, bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // EAGAIN is a full pipe. Any other error means that the agent has gone.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      Atomics.wait(neverNotified, 0, 0, FULL_PIPE_WAIT_MS);
    }
  }
}
