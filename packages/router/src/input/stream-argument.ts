import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { InputForm } from '@troupe/protocol/call/input-stream';
import { encodeValue } from '@troupe/protocol/codec/codec';
import { type OpenStream, openStream, type Stream } from '@troupe/shared/async/streams';
import { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { toError } from '@troupe/shared/errors/thrown';
import { type InputSource, InputWriter } from './input-writer.js';

/** Items that come this close together share a frame. */
const GATHER_MS = 1;

/** A generator that an earlier call has ended would look to the next like an empty stream. */
const sent = new WeakSet<object>();

/** The method whose code made the stream, and so is named if the stream throws. */
export interface Producer {
  deployment: string;
  method: string;
  onRead(): void;
}

/** Reads a stream that was passed to a handle, for as long as the callee gives credit. */
export class StreamArgument implements InputSource {
  readonly writer: InputWriter;
  readonly form: InputForm;
  /** What the stream threw, and the message of the error that the callee got for it. */
  failure: { thrown: unknown; message: string } | undefined;
  readonly #opened: OpenStream;
  #stopped = false;
  #wake: (() => void) | undefined;

  constructor(
    private readonly stream: Stream,
    place: number,
    private readonly producer: Producer,
  ) {
    this.#opened = openStream(stream);
    if (sent.has(this.#opened.reader)) {
      throw new TypeError('This stream was passed to an earlier call. Make a new one for each.');
    }
    sent.add(this.#opened.reader);
    // A file that cannot be opened says so before it is read, which would end the process.
    if (stream instanceof Readable) stream.on('error', () => {});
    this.form = stream instanceof ReadableStream ? 'readable' : 'iterable';
    this.writer = new InputWriter(this, place);
    // Begun here, so that the stream's code runs in its caller's `context()`.
    this.#pump().catch((thrown: unknown) => this.#fail(thrown));
  }

  start(): void {
    this.#wake?.();
  }

  resume(): void {
    this.#wake?.();
  }

  wasRead(): void {
    this.producer.onRead();
  }

  stop(): void {
    this.#stopped = true;
    this.#wake?.();
  }

  async #pump(): Promise<void> {
    try {
      await this.#woken();
      for (let turnBegan = performance.now(); !this.#stopped; ) {
        const { done, value } = await this.#pull();
        if (done) return this.writer.end();
        const encoded = encodeValue(value);
        const hasCredit = this.writer.write(encoded instanceof Promise ? await encoded : encoded);
        if (hasCredit && performance.now() - turnBegan < GATHER_MS) continue;
        // Items are written only when the event loop turns, and making the next one may block it.
        await (hasCredit ? nextTurn() : this.#woken());
        turnBegan = performance.now();
      }
    } finally {
      if (this.stream instanceof Readable) this.stream.destroy();
      this.#opened.stop().catch(() => {});
    }
  }

  /** A stream that has gone quiet must be stopped too, so `stop` does not wait for its next item. */
  #pull(): Promise<{ done?: boolean; value?: unknown }> {
    return new Promise((resolve, reject) => {
      this.#wake = () => resolve({ done: true });
      Promise.resolve(this.#opened.pull()).then(resolve, reject);
    });
  }

  #woken(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #fail(thrown: unknown): void {
    const { deployment, method } = this.producer;
    try {
      const error =
        thrown instanceof ServeError || thrown instanceof RemoteError
          ? thrown
          : new RemoteError(deployment, method, toError(thrown));
      this.failure = { thrown, message: error.message };
      this.writer.fail(error);
    } catch (flaw) {
      this.writer.fail(new RemoteError(deployment, method, toError(flaw)));
    }
  }
}
