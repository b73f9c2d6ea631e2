export interface HandleOptions {
  /** Takes the place of the called deployment's `requestTimeoutMs`. */
  timeoutMs?: number;
  /** Cancels the calls when it aborts. */
  signal?: AbortSignal;
  /** Picks the instance of a `multiplex` or `actor` deployment. */
  key?: string;
  /** Frees the calls from the running request's deadline and cancellation. */
  detached?: boolean;
}

type Hook = 'setup' | 'reconfigure' | 'checkHealth' | 'teardown';
type Unreachable = Hook | 'then' | 'toJSON' | `$${string}` | keyof typeof Object.prototype;

/** A call to a generator: iterate it, or await it to know that the stream has begun. */
export type StreamCall<Chunk> = AsyncIterable<Chunk> & Promise<AsyncIterable<Chunk>>;

// The tuples keep these conditions from distributing over a union of results.
type CallOf<Result> = [Awaited<Result>] extends [never]
  ? Promise<never>
  : 0 extends 1 & Result
    ? Promise<Result> & AsyncIterable<Result>
    : [Awaited<Result>] extends [ReadableStream<infer Chunk>]
      ? Promise<ReadableStream<Chunk>> & AsyncIterable<Chunk>
      : [Awaited<Result>] extends [AsyncIterable<infer Chunk> | Generator<infer Chunk>]
        ? StreamCall<Chunk>
        : Promise<Awaited<Result>>;

type Methods<Served> = {
  readonly [Name in keyof Served as Name extends Unreachable | symbol
    ? never
    : Served[Name] extends (...args: never[]) => unknown
      ? Name
      : never]: Served[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => CallOf<Result>
    : never;
};

/** Only a class with a public `state` can be an actor whose state has a known type. */
type Watchable<Served> = 'state' extends keyof Served
  ? {
      /**
       * The committed `state` of the actor that `$with({ key })` picked: the present one, or
       * `undefined` if none is stored, and then its changes. A slow reader skips to the latest.
       */
      $watch(): AsyncIterable<Served['state'] | undefined>;
    }
  : unknown;

/** Calls the methods of another deployment, wherever its replicas run. */
export type Handle<Served> = Methods<
  Served extends (...args: never[]) => unknown ? { call: Served } : Served
> &
  Watchable<Served> & {
    /** A handle to the same deployment, with these settings added. */
    $with(options: HandleOptions): Handle<Served>;
  };
