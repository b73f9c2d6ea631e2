import type { StreamCall } from './handle.js';
import { currentScope } from './scope.js';

export interface PythonOptions {
  /** The constructor's arguments. */
  args?: readonly unknown[];
  /** The constructor's keyword arguments. */
  kwargs?: Readonly<Record<string, unknown>>;
}

/** These can be iterated, but they cross whole. */
type Whole = string | readonly unknown[] | ArrayBufferView;

// The tuples keep these conditions from distributing over a union of results.
type PythonCall<Result> = [Result] extends [never]
  ? Promise<never>
  : 0 extends 1 & Result
    ? Promise<Result> & AsyncIterable<Result>
    : [Result] extends [Whole]
      ? Promise<Result>
      : [Result] extends [Iterable<infer Chunk> | AsyncIterable<infer Chunk>]
        ? StreamCall<Chunk>
        : Promise<Result>;

/** An object in Python. `Model` declares its methods, with a generator's result as an `Iterable`. */
export type Python<Model> = {
  readonly [Name in keyof Model as Model[Name] extends (...args: never[]) => unknown
    ? Exclude<Name, symbol | 'then' | 'toJSON'>
    : never]: Model[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => PythonCall<Awaited<Result>>
    : never;
};

/**
 * Makes an object of a plain Python class, which lives as long as the instance that made it.
 *
 * @param target `file.py:Class`, from the project folder, or `package.module:Class`. Without
 * `:Class`, the module's functions are the methods.
 */
export async function python<Model = Record<string, (...args: unknown[]) => unknown>>(
  target: string,
  options: PythonOptions = {},
): Promise<Python<Model>> {
  const scope = currentScope();
  if (!scope || scope.context.method === 'constructor') {
    throw new Error(
      'Call python() from setup() on: not in a constructor, a field or the top of a module. ' +
        'In a test, start the application with serve() from troupe-serve/testing.',
    );
  }
  return (await scope.makePython(target, options)) as Python<Model>;
}
