import type { Job } from '@troupe/protocol/jobs/job';
import type { Application } from '../deployment.js';
import type { StreamCall } from '../handle.js';
import type { ClientJob } from './follow-job.js';
import type { ClientCallOptions, ClientSubmitOptions } from './options.js';
import type { Received, SendableInput } from './wire-types.js';

/** The ingress of an application, or of the one that a builder function returns. */
type IngressOf<App> =
  App extends Application<infer Served>
    ? Served
    : App extends (...args: never[]) => infer Built
      ? IngressOf<Awaited<Built>>
      : App;

type ReservedName = 'then' | 'toJSON' | `$${string}` | keyof typeof Object.prototype;

/** `Name`, if it can be called from outside: an `api` field, or `call`. */
type Exposed<Name, Field> = Name extends ReservedName | symbol
  ? never
  : Field extends (this: infer This, ...args: never[]) => unknown
    ? Name extends 'call'
      ? Name
      : This extends '~api'
        ? Name
        : never
    : never;

/** A request carries one input, so a handler that needs a second cannot be called. */
type InputOfCall<Args extends unknown[]> = Args extends []
  ? []
  : Args extends [unknown, unknown, ...unknown[]]
    ? [input: never]
    : undefined extends Args[0]
      ? [input?: SendableInput<Args[0]>]
      : [input: SendableInput<Args[0]>];

// The tuples keep these conditions from distributing over a union of results.
type ResultOfCall<Result> = [Result] extends [never]
  ? Promise<never>
  : 0 extends 1 & Result
    ? Promise<Result> & AsyncIterable<Result>
    : [Received<Result>] extends [AsyncIterable<infer Chunk>]
      ? StreamCall<Chunk>
      : Promise<Received<Result>>;

type Fields<Ingress> = {
  readonly [Name in keyof Ingress as Exposed<Name, Ingress[Name]>]: Ingress[Name] extends (
    ...args: infer Args
  ) => infer Result
    ? Ingress[Name] extends { '~result': unknown }
      ? (...args: [...InputOfCall<Args>, options?: ClientSubmitOptions]) => Promise<Job>
      : (...input: InputOfCall<Args>) => ResultOfCall<Awaited<Result>>
    : never;
};

/** What the job of each job field gives in the end. */
type JobResults<Ingress> = {
  [Name in keyof Ingress as Ingress[Name] extends { '~result': unknown }
    ? Exposed<Name, Ingress[Name]>
    : never]: Ingress[Name] extends { '~result': infer Result } ? Received<Result> : never;
};

/** Calls the `api` fields of an application over HTTP. `App` is `typeof` its default export. */
export type Client<App> = Fields<IngressOf<App>> & {
  /** A client of the same application, with these settings added. */
  $with(options: ClientCallOptions): Client<App>;
  /** Follows a job that `field` has accepted. */
  $job<Field extends keyof JobResults<IngressOf<App>>>(
    field: Field,
    id: string,
  ): ClientJob<JobResults<IngressOf<App>>[Field]>;
};
