import type { RemoteError, ServeError } from '@troupe/shared/errors/serve-error';
import { decodeArguments } from '../input/decode-arguments.js';
import { toRequest } from '../input/mounted-fetch.js';
import { streamArguments } from '../input/stream/stream-arguments.js';
import type { Checkout, Instances } from '../instances/instances.js';
import { encodeError } from './call-errors.js';
import type { Invocation } from './invocation.js';
import { type ResolvedMethod, resolveMethod, syncToAsync } from './methods.js';

export type InstanceSource = Pick<Instances, 'acquire'>;

const NO_ARGUMENTS: unknown[] = [];

/**
 * The steps of `invokeSingle` that middleware stands in front of: acquire the instance, decode the
 * arguments, call the method. Each waits only if it has to.
 */
export class MethodCall {
  /** These stay unset if middleware answers by itself. */
  checkout: Checkout | undefined = undefined;
  method: ResolvedMethod | undefined = undefined;
  args: unknown[] = NO_ARGUMENTS;
  /** What the method changed must not be committed. */
  undone = false;

  constructor(
    readonly invocation: Invocation,
    private readonly source: InstanceSource,
  ) {}

  /** Gives the method's result. It may throw as well as reject. */
  run(): Promise<unknown> {
    const acquired = this.source.acquire(this.invocation);
    return acquired instanceof Promise
      ? acquired.then(this.#decode.bind(this))
      : this.#decode(acquired);
  }

  /** An error given here is to be sent in place of the call's own. */
  undo(): Promise<ServeError | undefined> | undefined {
    if (this.undone) return undefined;
    this.undone = true;
    return this.checkout?.rollBack?.();
  }

  /** Undoes the call, and gives the encoded error to send. */
  async failWith(error: ServeError | RemoteError): Promise<Uint8Array> {
    const { invocation } = this;
    const undoing = this.undo();
    // Its details may be part of an actor's state, so it is encoded before the next call starts.
    const encoded = await encodeError(error, invocation);
    invocation.passTurn?.();
    const instead = await undoing;
    return instead ? await encodeError(instead, invocation) : encoded;
  }

  #decode(checkout: Checkout): Promise<unknown> {
    const { invocation } = this;
    const { query } = invocation;
    const { instance } = checkout;
    this.checkout = checkout;
    invocation.instance = instance;
    const method = checkout.method ?? resolveMethod(instance, query);
    this.method = method;
    const decoded =
      invocation.inputs || method.inputStream
        ? invocation.stage('decode', streamArguments, invocation, method)
        : method.mounted
          ? invocation.stage('decode', toRequest, invocation)
          : invocation.stage('decode', decodeArguments, query, method.input, invocation);
    return decoded instanceof Promise
      ? decoded.then(this.#call.bind(this, method, instance))
      : this.#call(method, instance, decoded);
  }

  #call({ handler }: ResolvedMethod, instance: object, args: unknown[]): Promise<unknown> {
    this.args = args;
    return this.invocation.stage('handler', syncToAsync, handler, instance, args);
  }
}
