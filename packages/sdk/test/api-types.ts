// Never run: api-types.test.ts has the compiler check it.
import { type } from 'arktype';
import * as v from 'valibot';
import { z } from 'zod';
import { api, batch, type Handle, io, type Tensor } from '../src/index.js';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Wanted>(...mismatch: Same<Actual, Wanted> extends true ? [] : [never]): void;
};

interface Person {
  name: string;
}

class Served {
  step = 1;
  none = api(() => 1);
  plain = api((text: string, times?: number) => text.repeat(times ?? 1));
  described = api({ description: 'Counts.' }, (text: string) => text.length);
  loose = api({ output: z.string() }, (input) => String(input));
  parsed = api({ input: z.string().transform(Number) }, (n) => {
    typeOf(n).is<number>();
    return n + this.step;
  });
  optional = api({ input: v.optional(v.number(), 1) }, (n) => n + 1);
  shaped = api(
    {
      input: type({ a: 'string' }),
      output: z.object({ n: z.number().default(0), k: z.enum(['x']) }),
    },
    async ({ a }) => ({ k: 'x', a }),
  );
  tokens = api({ input: z.number(), output: z.string() }, async function* (this: Served, n) {
    yield String(n + this.step);
  });
  counted = api(function* (n: number) {
    yield n;
  });
  batched = api(
    { input: z.string() },
    batch({}, (texts: string[]) => texts.map(({ length }) => length)),
  );
  inferred = api(
    { input: z.string() },
    batch({}, (texts) => texts.map(({ length }) => length)),
  );
  form = api(
    {
      input: io.fields({
        x: io.tensor({ type: 'int64', dims: [-1] }),
        rows: io.table({ age: 'number' }),
        file: io.file(),
        note: z.string().optional(),
      }),
      output: io.tensor({ type: 'float32' }),
    },
    ({ x, rows, file, note }) => {
      typeOf(x.data).is<BigInt64Array>();
      typeOf(rows[0]!.age).is<number | null>();
      typeOf(file).is<File>();
      typeOf(note).is<string | undefined>();
      return [[1, 2]];
    },
  );
  anyTensor = api({ input: io.tensor(), output: io.tensor({ dims: [-1] }) }, (x) => {
    if (x.type === 'int64') typeOf(x.data).is<BigInt64Array>();
    return x;
  });
  anyTable = api({ input: io.table(), output: io.table() }, (rows) => {
    typeOf(rows).is<Record<string, string | number | bigint | boolean | null>[]>();
    return rows.length > 0 ? ([] as Person[]) : { score: Float64Array.of(1) };
  });
  counts = api({ input: io.table({ n: 'integer' }) }, (rows) => {
    typeOf(rows[0]!.n).is<number | bigint | null>();
  });
  lengths = api({ input: io.stream(z.string().transform((text) => text.length)) }, (lengths) => {
    typeOf(lengths).is<AsyncIterable<number>>();
  });
  // @ts-expect-error The handler's parameter disagrees with the schema.
  wrongInput = api({ input: z.string() }, (n: number) => n);
  // @ts-expect-error So does its result.
  wrongOutput = api({ input: z.string(), output: z.number() }, (text) => text);
}

export async function calls(handle: Handle<Served>) {
  typeOf(await handle.none()).is<number>();
  typeOf(await handle.plain('a')).is<string>();
  typeOf(await handle.described('a')).is<number>();
  typeOf(await handle.parsed('1')).is<number>();
  typeOf(await handle.optional()).is<number>();
  typeOf(await handle.shaped({ a: '' })).is<{ n: number; k: 'x' }>();
  typeOf(await handle.batched('a')).is<number>();
  typeOf(await handle.inferred('a')).is<number>();
  typeOf(await handle.form({ x: [1n], rows: 'age', file: new Blob([]) })).is<Tensor<'float32'>>();
  for await (const token of handle.tokens(1)) typeOf(token).is<string>();
  for await (const n of handle.counted(1)) typeOf(n).is<number>();
  await handle.lengths(handle.tokens(1));
  // @ts-expect-error A caller passes the schema's input, not its output.
  await handle.parsed(1);
  // @ts-expect-error The input is required.
  await handle.shaped();
}
