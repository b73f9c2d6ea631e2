import type { Duplex } from 'node:stream';
import { ServeError } from '@troupe/shared/errors/serve-error';
import type { WorkScope } from '../calls/work-scope.js';
import { Channel } from './channel.js';
import { fromPython } from './from-python.js';
import { deadlineOf, type Pending } from './pending.js';
import type { Flattened } from './to-python.js';

/** An object or a stream is known by the id of the request that made it. */
export type Question =
  | { kind: 'make' | 'collect' }
  | { kind: 'call'; subject: number; method: string }
  | { kind: 'next' | 'close' | 'free'; subject: number };

export interface Answer {
  kind: 'value' | 'stream' | 'end';
  id: number;
  value: unknown;
}

type FromWorker =
  | {
      kind: Answer['kind'] | 'error' | 'refusal' | 'dropped';
      id: number;
      value: unknown;
      tagged: boolean;
    }
  /** After a cancellation: the `def` that is running. */
  | { kind: 'blocking'; id: number }
  /** It starts no more work until it has read all that was sent before this arrived. */
  | { kind: 'catch_up' };

export interface Asked {
  answer: Promise<Answer>;
  /** A request that has not started never will. One that has may still give its answer. */
  cancel(reason: Error): void;
}

interface Request extends Pending {
  resolve(answer: Answer): void;
  reject(error: unknown): void;
  cancellation: Error | undefined;
  stopWatching: (() => void) | undefined;
}

/** An exception from Python, with its traceback for a stack. */
export class PythonError extends Error {
  readonly traceback: string;

  constructor({ name, message, traceback }: Record<'name' | 'message' | 'traceback', string>) {
    super(message);
    this.name = name;
    this.traceback = traceback.trimEnd();
    this.stack = this.traceback;
  }
}

/** The conversation with the worker: each request gets one answer, unless the process dies. */
export class Worker {
  /** Oldest first. */
  readonly pending = new Map<number, Request>();
  readonly #channel: Channel<FromWorker>;
  #lastId = 0;

  constructor(socket: Duplex) {
    this.#channel = new Channel(socket, (message, body) => this.#hear(message, body));
  }

  /** Cleaning up goes ahead whatever becomes of `scope`. Anything else is cancelled with it. */
  ask(question: Question, scope: WorkScope, flattened?: Flattened): Asked {
    const id = ++this.#lastId;
    const cancel = (reason: Error): void => this.#cancel(id, reason);
    const answer = new Promise<Answer>((resolve, reject) => {
      const cleansUp = question.kind === 'close' || question.kind === 'free';
      const cancellation = cleansUp ? undefined : cancellationOf(scope);
      if (cancellation) throw cancellation;
      const now = performance.now();
      const header = {
        id,
        requestId: scope.requestId,
        traceId: scope.span?.traceId,
        key: scope.key,
        deadline: Math.floor(Date.now() + scope.deadline - now) / 1000,
        value: flattened?.value,
        tagged: flattened?.tagged,
        ...question,
      };
      this.#channel.send(header, flattened?.body, (error) => this.#take(id)?.reject(error));
      this.pending.set(id, {
        resolve,
        reject,
        sentAt: now,
        deadline: deadlineOf(scope, now),
        // Nothing cancels a load, so only its deadline can show that it never ends.
        suspectSince: question.kind === 'make' ? now : undefined,
        blocking: false,
        cancellation: undefined,
        stopWatching: cleansUp ? undefined : onCancel(scope, cancel),
      });
    });
    return { answer, cancel };
  }

  #cancel(id: number, reason: Error): void {
    const request = this.pending.get(id);
    if (!request || request.cancellation) return;
    request.cancellation = reason;
    request.suspectSince ??= performance.now();
    this.#channel.send({ kind: 'cancel', id });
  }

  #take(id: number): Request | undefined {
    const request = this.pending.get(id);
    this.pending.delete(id);
    request?.stopWatching?.();
    return request;
  }

  #hear(message: FromWorker, body: Buffer): void {
    if (message.kind === 'catch_up') this.#channel.send({ kind: 'caught_up' });
    else if (message.kind === 'blocking') {
      const request = this.pending.get(message.id);
      if (!request) return;
      request.blocking = true;
      request.suspectSince ??= performance.now();
    } else {
      const request = this.#take(message.id);
      try {
        const { kind, id } = message;
        const value = message.tagged ? fromPython(message.value, body) : message.value;
        if (kind === 'dropped') throw request?.cancellation;
        if (kind === 'refusal') throw toServeError(value as Refusal);
        if (kind === 'error') throw toPythonError(value as PythonError, request?.cancellation);
        request?.resolve({ kind, id, value });
      } catch (error) {
        request?.reject(error);
      }
    }
  }
}

type Refusal = { status: number; message: string; code: string | null; details?: unknown };

function toServeError({ status, message, code, details }: Refusal): ServeError {
  return new ServeError(status, message, {
    code: code ?? undefined,
    details: details ?? undefined,
  });
}

function toPythonError(fields: PythonError, cancellation: Error | undefined): Error {
  return cancellation && fields.name === 'CancelledError' ? cancellation : new PythonError(fields);
}

/** A batch is wanted for as long as one of its requests is. */
function cancellationOf({ batchOf, cancellation }: WorkScope): Error | undefined {
  return batchOf?.every((scope) => scope.cancellation) ? batchOf[0]?.cancellation : cancellation;
}

function onCancel(scope: WorkScope, listener: (reason: Error) => void): () => void {
  if (!scope.batchOf) return scope.onCancel(listener);
  const stops = scope.batchOf.map((member) =>
    member.onCancel((reason) => cancellationOf(scope) && listener(reason)),
  );
  return () => {
    for (const stop of stops) stop();
  };
}
