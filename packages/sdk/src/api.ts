import type { JobFunction } from './jobs/job.js';
import { mark, markOf } from './marks.js';
import { type InputOf, isSchema, type OutputOf, type Schema } from './schema.js';

export interface ApiOptions<
  Input extends Schema | undefined = Schema | undefined,
  Output extends Schema | undefined = Schema | undefined,
> {
  /** Checks the input before the handler runs. Input that fails is a 400. */
  input?: Input;
  /** Checks the result, or each chunk of a stream. Output that fails is a 500. */
  output?: Output;
  /** Shown in the OpenAPI document and at `/-/docs`. */
  description?: string;
}

type Stream<Chunk> = AsyncIterable<Chunk> | Generator<Chunk>;
type Returnable<Value> = Value | Response | Stream<Value>;

/** What a handler may return. */
type Produced<Output> = Output extends Schema
  ? Returnable<InputOf<Output>> | Promise<Returnable<InputOf<Output>>>
  : unknown;

/** What a caller gets: the handler's result, as the output schema leaves it. */
type Delivered<Output, Result> = Output extends Schema
  ? Result extends Promise<infer Value>
    ? Promise<Delivered<Output, Value>>
    : Result extends Response
      ? Result
      : Result extends ReadableStream
        ? ReadableStream<OutputOf<Output>>
        : Result extends AsyncIterable<unknown>
          ? AsyncIterable<OutputOf<Output>>
          : Result extends Generator
            ? Generator<OutputOf<Output>>
            : OutputOf<Output>
  : Result;

/** Admits no more handlers. It tells a `batch(...)` in the handler's place what its inputs are. */
type InputHint<Input> = Input extends Schema
  ? (this: never, input: OutputOf<Input>) => never
  : never;

/** What a job's function may return, and what its followers then get. */
type JobProduced<Output, Result> = Output extends Schema ? InputOf<Output> : Result;
type JobDelivered<Output, Result> = Output extends Schema ? OutputOf<Output> : Result;

/** Keeps a job with a wrong result from passing as a handler that returns a `Job`. */
type NoJob = { '~result'?: never };

type Parameter<Value> = undefined extends Value ? [input?: Value] : [input: Value];

/**
 * The `this` of an `api` field. It admits every value, and its `'~api'` is how the typed client
 * tells the field from a method. A marker property would cost a generic handler its type parameters.
 */
// biome-ignore lint/suspicious/noConfusingVoidType: it is the `this` of a call on no object
type ApiThis = '~api' | NonNullable<unknown> | null | undefined | void;

const OPTION_NAMES = ['input', 'output', 'description'];

// Jobs come first, because a job is also a function, which the later overloads would accept.
/** Lets clients submit a job at `POST <prefix>/<field>`, and follow it under that path. */
export function api<Input, Result>(
  job: JobFunction<Input, Result>,
): JobFunction<Input, Result, ApiThis>;
/** The same, with the job's input checked by, and typed from, the `input` schema. */
export function api<Input extends Schema, Result, Output extends Schema | undefined = undefined>(
  options: ApiOptions<Input, Output> & { input: Input },
  job: JobFunction<OutputOf<Input>, JobProduced<Output, Result>>,
): JobFunction<InputOf<Input>, JobDelivered<Output, Result>, ApiThis>;
/** The same, with options but no `input` schema. */
export function api<Input, Result, Output extends Schema | undefined = undefined>(
  options: ApiOptions<undefined, Output>,
  job: JobFunction<Input, JobProduced<Output, Result>>,
): JobFunction<Input, JobDelivered<Output, Result>, ApiThis>;
/** Makes a field of the ingress reachable from outside, at `POST <prefix>/<field>`. */
export function api<This, Args extends unknown[], Result>(
  handler: (this: This, ...args: Args) => Result,
): (this: ApiThis, ...args: Args) => Result;
// The handler is a type parameter of its own, or `{ label: 'spam' }` would widen to a string before
// it met the output schema.
/** The same, with options but no `input` schema. */
export function api<
  Args extends unknown[],
  Handler extends (this: never, ...args: Args) => Produced<Output>,
  Output extends Schema | undefined = undefined,
>(
  options: ApiOptions<undefined, Output>,
  handler: Handler & NoJob & ((this: never, ...args: Args) => unknown),
): (this: ApiThis, ...args: Args) => Delivered<Output, ReturnType<Handler>>;
/** The same, with the handler's parameter checked by, and typed from, the `input` schema. */
export function api<
  Input extends Schema,
  Handler extends (this: never, input: OutputOf<Input>) => Produced<Output>,
  Output extends Schema | undefined = undefined,
>(
  options: ApiOptions<Input, Output> & { input: Input },
  handler: (Handler & NoJob) | InputHint<Input>,
): (this: ApiThis, ...args: Parameter<InputOf<Input>>) => Delivered<Output, ReturnType<Handler>>;
export function api(first: unknown, second?: unknown): unknown {
  const [options, handler] = second === undefined ? [{}, first] : [first, second];
  if (typeof handler !== 'function' || typeof options !== 'object' || options === null) {
    throw new TypeError('api() takes a function, or options and then a function.');
  }
  checkOptions(options);
  function exposed(this: unknown, ...args: unknown[]): unknown {
    return Reflect.apply(handler as () => unknown, this, args);
  }
  const inputStream = markOf((options as ApiOptions).input, 'stream');
  if (inputStream && markOf(handler, 'batch')) {
    throw new TypeError(
      'A batch() cannot take an io.stream(). Read the stream in a handler, and batch its items.',
    );
  }
  return mark(exposed, 'api', { ...options, inputStream, handler: handler as () => unknown });
}

/** A slip here would serve the handler with no validation at all, so it stops the start. */
function checkOptions(options: ApiOptions): void {
  if (isSchema(options)) {
    throw new TypeError('api() takes its schema as an option: api({ input: schema }, handler).');
  }
  for (const [name, value] of Object.entries(options)) {
    if (!OPTION_NAMES.includes(name)) {
      throw new TypeError(`api() has no option "${name}". It has ${OPTION_NAMES.join(', ')}.`);
    }
    if (value === undefined) continue;
    if (name === 'description') {
      if (typeof value !== 'string') throw new TypeError(`api()'s description must be a string.`);
    } else if (!isSchema(value)) {
      throw new TypeError(
        `api()'s ${name} must be a Standard Schema, such as z.object({ ... }) or io.fields({ ... }).`,
      );
    }
  }
}
