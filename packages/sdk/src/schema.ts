/** The part of Standard Schema (https://standardschema.dev) that Troupe relies on. */
export interface Schema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

export type SchemaResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly SchemaIssue[] };

export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** What a caller may pass. */
export type InputOf<Of extends Schema> = NonNullable<Of['~standard']['types']>['input'];
/** What validation gives. */
export type OutputOf<Of extends Schema> = NonNullable<Of['~standard']['types']>['output'];

export function isSchema(value: unknown): value is Schema {
  return typeof (value as Schema | undefined)?.['~standard']?.validate === 'function';
}

export function pathOf(issue: SchemaIssue): (string | number)[] {
  // Not `path.map`: a library's path may be a subclass of Array with a constructor of its own.
  return Array.from(issue.path ?? [], (step) => {
    const key = typeof step === 'object' ? step.key : step;
    return typeof key === 'number' ? key : String(key);
  });
}
