import { awaitableAndIterable } from '@troupe/router/handle';
import { scopeStorage } from '@troupe/sdk/scope';
import type { WorkScope } from '../calls/work-scope.js';
import { toPython } from './to-python.js';
import type { Answer, Asked, Question, Worker } from './worker.js';

const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** A stream that user code drops unfinished would keep its generator for as long as its object. */
const dropped = new FinalizationRegistry<() => Promise<void>>((close) => close().catch(() => {}));

/** One object in the worker, with the generators that it has open. */
export class PythonObject {
  readonly #streams = new Set<number>();
  #freed = false;

  constructor(
    private readonly worker: Worker,
    private readonly id: number,
    private readonly target: string,
    /** Stands in where a call is made with no scope, as from a library's own queue of callbacks. */
    private readonly noScope: WorkScope,
  ) {}

  /** An object on which any name is a method. */
  methods(): object {
    const methods = new Map<string, unknown>();
    return new Proxy(Object.create({ [Symbol.toStringTag]: `Python<${this.target}>` }), {
      get: (empty, name) => {
        // So that awaiting, logging or serializing the object calls nothing.
        if (typeof name === 'symbol' || name in empty || name === 'then' || name === 'toJSON') {
          return Reflect.get(empty, name);
        }
        if (!methods.has(name)) methods.set(name, (...args: unknown[]) => this.#call(name, args));
        return methods.get(name);
      },
    });
  }

  /** Closes its generators, and then runs its `teardown()`. */
  async free(scope: WorkScope): Promise<void> {
    this.#freed = true;
    await Promise.allSettled([...this.#streams].map((stream) => this.#close(stream, scope)));
    await this.worker.ask({ kind: 'free', subject: this.id }, scope).answer;
  }

  get #scope(): WorkScope {
    return (scopeStorage.getStore() as WorkScope | undefined) ?? this.noScope;
  }

  /** It rejects, and never throws. */
  #ask(question: Question, args?: unknown[]): Asked {
    try {
      if (this.#freed) throw new Error(`${this.target} has gone with the instance that made it.`);
      return this.worker.ask(question, this.#scope, args && toPython(args, 'arguments'));
    } catch (error) {
      return { answer: Promise.reject(error), cancel: () => {} };
    }
  }

  #call(method: string, args: unknown[]): Promise<unknown> {
    const { answer, cancel } = this.#ask({ kind: 'call', subject: this.id, method }, args);
    const value = answer.then(this.#valueOf);
    return awaitableAndIterable({ value, abort: cancel });
  }

  readonly #valueOf = ({ kind, id, value }: Answer): unknown =>
    kind === 'stream' ? this.#stream(id) : value;

  /** The generator takes a step only when it is asked for one, as in JavaScript. */
  #stream(subject: number): AsyncIterableIterator<unknown> {
    let running: Asked | undefined;
    let left = false;
    let last: Promise<unknown> = Promise.resolve();
    const inTurn = <Result>(work: () => Promise<Result>): Promise<Result> => {
      const result = last.then(work);
      last = result.catch(() => {});
      return result;
    };
    const step = async (): Promise<IteratorResult<unknown>> => {
      if (left) return DONE;
      running = this.#ask({ kind: 'next', subject });
      try {
        const { kind, value } = await running.answer;
        if (kind !== 'end') return { done: false, value };
        this.#streams.delete(subject);
      } catch (error) {
        await this.#close(subject, this.#scope).catch(() => {});
        if (!left) throw error;
      } finally {
        left ||= !this.#streams.has(subject);
      }
      return DONE;
    };
    const stream: AsyncIterableIterator<unknown> = {
      next: () => inTurn(step),
      return: () => {
        left = true;
        running?.cancel(new DOMException('The caller stopped reading.', 'AbortError'));
        return inTurn(() => this.#close(subject, this.#scope).then(() => DONE));
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
    this.#streams.add(subject);
    dropped.register(stream, this.#close.bind(this, subject, this.noScope));
    return stream;
  }

  async #close(subject: number, scope: WorkScope): Promise<void> {
    if (this.#streams.delete(subject))
      await this.worker.ask({ kind: 'close', subject }, scope).answer;
  }
}
