// Never run: bundle.test.ts has the compiler check it against the built package.
import { api, batch, deployment, type Handle, io, type Job, job, type Tensor } from 'troupe-serve';
import { type Client, connect, ServeError } from 'troupe-serve/client';
import { z } from 'zod';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Wanted>(...mismatch: Same<Actual, Wanted> extends true ? [] : [never]): void;
};
declare function given<Value>(): Value;

type Nested<Item> = Item | Nested<Item>[];
type AnyJson = string | number | boolean | null | AnyJson[] | { [key: string]: AnyJson };
type Bytes = Uint8Array<ArrayBuffer>;
interface Tree {
  at: Date;
  children: Tree[];
}
interface Data {
  readonly at: Date;
  url?: URL;
  big: bigint;
  set: Set<Date>;
  map: Map<number, bigint>;
  floats: Float32Array;
  bytes: Uint8Array;
  pair: [Date, undefined];
  list: readonly (string | undefined)[];
  kind: 'a' | 'b' | null;
  method(): void;
}

class Served {
  count = 0;
  plain = () => 1;
  batched = batch({}, (texts: string[]) => texts);
  method(): void {}
  fetch = (_request: Request) => new Response();

  rate = api({ input: z.object({ text: z.string(), n: z.number().default(1) }) }, ({ n }) => ({
    n,
  }));
  scored = api({ input: z.string() }, this.batched);
  parsed = api({ input: z.iso.date().transform((text) => new Date(text)) }, (date) => date);
  optional = api({ input: z.number().optional() }, async () => {});
  same = api(<Value>(value: Value) => value);
  loose = api(() => JSON.parse(''));
  data = api(given<() => Promise<Data>>());
  tree = api(given<() => Tree>());
  json = api((value: AnyJson) => value);
  maybe = api(given<() => 'yes' | undefined>());
  bytes = api(given<(bytes: Uint8Array) => ArrayBuffer>());
  file = api({ input: io.file() }, (file) => file);
  form = api(given<() => { file: File; at: Date }>());
  response = api(() => new Response());
  table = api({ input: io.table({ age: 'number' }) }, (rows) => rows);
  anyTable = api({ input: io.table(), output: io.table() }, (rows) => rows);
  anyTensor = api({ input: io.tensor(), output: io.tensor() }, (tensor) => tensor);
  wide = api({ input: io.tensor({ type: 'int64' }) }, (tensor) => tensor);
  floats = api({ input: io.tensor({ type: 'float32' }) }, given<() => { of: Tensor<'bool'> }>());
  fields = api({ input: io.fields({ file: io.file(), x: io.tensor({ type: 'uint8' }) }) }, () => 1);
  tokens = api({ input: z.string(), output: z.string() }, async function* (this: Served, text) {
    yield text + this.count;
  });
  events = api(function* (this: Served) {
    yield given<{ at: Date } | Uint8Array | undefined>();
  });
  readable = api(given<() => Promise<ReadableStream<string>>>());
  takesDate = api((_input: { at: Date }) => 1);
  takesEither = api((_input: { at: Date | string }) => 1);
  takesBig = api({ input: z.bigint() }, () => 1);
  takesTwo = api((_a: string, _b: string) => 1);
  takesMore = api((_a: string, _b?: string) => 1);
}

// The mark on an `api` field changes nothing else about its type.
export class Marked {
  same = api(<Value>(value: Value) => value);
  declared: (text: string) => number = api((text) => text.length);
  untyped = api((input) => input);
  defaulted = api((times = 1) => ({ kind: 'a', times }));
  inferred = api(batch({}, (texts: string[]) => texts));
  bound = api(function (this: Marked, text: string) {
    return this.declared(text);
  });
}
export class Subclass extends Marked {
  override bound = (_text: string) => 2;
}
export const exported = connect<Marked>('/');
const { same, untyped, defaulted, inferred, bound } = new Marked();
typeOf(same('a' as string)).is<string>();
typeOf(untyped(1)).is<unknown>();
typeOf(defaulted().kind).is<string>();
typeOf(inferred('')).is<Promise<string>>();
typeOf(bound('')).is<number>();
bound satisfies (this: unknown, text: string) => number;
['a'].map(bound);

const app = deployment(Served).bind();
const client = connect<typeof app>('/');

export async function results(): Promise<void> {
  typeOf(await client.rate({ text: '' })).is<{ n: number }>();
  typeOf(await client.scored('')).is<string>();
  typeOf(await client.parsed('2026-01-01')).is<string>();
  typeOf(await client.optional()).is<undefined>();
  typeOf(await client.same(1)).is<unknown>();
  typeOf(await client.loose()).is<any>();
  typeOf(await client.data()).is<{
    at: string;
    url?: string;
    big: number;
    set: string[];
    map: Record<string, number>;
    floats: number[];
    bytes: number[];
    pair: [string, null];
    list: (string | null)[];
    kind: 'a' | 'b' | null;
  }>();
  typeOf((await client.tree()).children[0]!.children[0]!.at).is<string>();
  (await client.json({ a: [1, { b: null }] })) satisfies AnyJson;
  typeOf(await client.maybe()).is<'yes' | undefined>();
  typeOf(await client.bytes(new Uint8Array())).is<Bytes>();
  typeOf(await client.file(new Blob([]))).is<File>();
  typeOf(await client.form()).is<{ file: File; at: string }>();
  typeOf(await client.response()).is<Response>();
  typeOf(await client.table('age')).is<{ age: number | null }[]>();
  (await client.anyTable('a')) satisfies Record<string, string | number | boolean | null>[];
  (await client.anyTensor([[1, 2]])) satisfies Nested<number | string | boolean>;
  typeOf(await client.wide([[1n, 2]])).is<Nested<number>>();
  typeOf(await client.floats([new Float32Array()])).is<{ of: Nested<boolean> }>();
  for await (const token of client.$with({ key: 'a' }).tokens('')) typeOf(token).is<string>();
  for await (const event of client.events()) typeOf(event).is<{ at: string } | Bytes | null>();
  typeOf(await client.readable()).is<AsyncIterable<string>>();
  typeOf(new ServeError(400, '').requestId).is<string | undefined>();
}

export async function inputs(): Promise<void> {
  await client.table({ age: new Float64Array() });
  await client.table([{ age: null }]);
  await client.table(new Blob([]));
  await client.anyTable([{ a: 1, b: 'x' }]);
  await client.anyTable({ a: new Float64Array(), b: ['x'] });
  await client.anyTensor(given<Tensor<'int64'>>());
  await client.wide(given<Tensor<'int64'>>());
  await client.fields({ file: new Uint8Array(), x: new Uint8Array() });
  await client.takesEither({ at: new Date() });
  await client.takesMore('a');
  // @ts-expect-error The input is required.
  await client.rate();
  // @ts-expect-error The schema refuses it.
  await client.rate({ text: 1 });
  // @ts-expect-error The handler would get a string.
  await client.takesDate({ at: new Date() });
  // @ts-expect-error The schema would get a number.
  await client.takesBig(1n);
  // @ts-expect-error A request has one input.
  await client.takesTwo('a', 'b');
  // @ts-expect-error The second would be lost.
  await client.takesMore('a', 'b');
  // @ts-expect-error It is no stream.
  for await (const _chunk of client.rate({ text: '' }));
  // @ts-expect-error Only a handle's calls can be detached.
  client.$with({ detached: true });
}

class Front {
  constructor(readonly served: Handle<Served>) {}
  hello = api(() => 'hi');
  hidden(): void {}
  withThis(this: Front): void {}
  plain = () => 1;
}
const build = (_args: { size: number }) => deployment(Front).bind(app);
const buildLater = async () => build({ size: 1 });
const lone = deployment((text: string) => new Date(text)).bind();

typeOf(given<keyof Client<typeof build>>()).is<'hello' | '$with' | '$job'>();
typeOf(given<keyof Client<typeof buildLater>>()).is<'hello' | '$with' | '$job'>();
typeOf(given<keyof Client<Front>>()).is<'hello' | '$with' | '$job'>();
typeOf(given<Extract<keyof typeof client, 'count' | 'batched' | 'method' | 'fetch'>>()).is<never>();
typeOf(connect<typeof lone>('/').call('')).is<Promise<string>>();

const Film = z.object({ title: z.string(), fps: z.number().default(24) });
const Verdict = z.object({ label: z.enum(['good', 'bad']), stars: z.number().default(0) });

class Videos {
  runs = 0;
  render = api(
    { input: Film },
    job({ retries: 2 }, async ({ fps }, run) => {
      typeOf(fps).is<number>();
      typeOf(run.attempt).is<number>();
      return { at: new Date(), runs: this.runs };
    }),
  );
  judge = api(
    { input: Film, output: Verdict },
    job(async ({ title }) => ({ label: title ? 'good' : 'bad' })),
  );
  described = api(
    { output: Verdict },
    job((_title: string) => ({ label: 'good' })),
  );
  bare = api(job((title: string) => title.length));
  inside = job(function (this: Videos, by: number) {
    return this.runs + by;
  });
  tick = api(
    job(async () => {
      await this.tick(undefined, { delayMs: 1000 });
    }),
  );
  countDown = api(
    { input: z.number() },
    job(async (left) => {
      if (left > 0) await this.countDown(left - 1, { at: new Date() });
      return left;
    }),
  );
  chained = job((): Promise<Job> => this.chained());
  plain = api(() => this.render({ title: '' }));

  wrongInput = api(
    { input: Film },
    // @ts-expect-error The job's parameter disagrees with the schema.
    job((title: string) => title),
  );
  wrongOutput = api(
    { input: Film, output: Verdict },
    // @ts-expect-error So does its result.
    job(() => 'good'),
  );
  notTheJob = api(
    { input: Film, output: z.object({ id: z.string() }) },
    // @ts-expect-error The schema is for the result, though a `Job` would fit it.
    job(() => 1),
  );
}

export class MarkedJob {
  render = api(
    { input: z.string() },
    job((title) => title.length),
  );
}

export async function jobs(handle: Handle<Videos>, videos: Client<Videos>): Promise<void> {
  typeOf(await new Videos().render({ title: '' }, { delayMs: 1 })).is<Job>();
  typeOf(await handle.render({ title: '' }, { at: 0, idempotencyKey: 'a' })).is<Job>();
  typeOf(await handle.inside(1)).is<Job>();
  typeOf(await handle.tick()).is<Job>();
  // @ts-expect-error The schema refuses it.
  await handle.render({ title: 1 });

  typeOf(await videos.render({ title: '' }, { idempotencyKey: 'a' })).is<Job>();
  typeOf(await videos.tick()).is<Job>();
  typeOf(await videos.tick(undefined, { idempotencyKey: 'a' })).is<Job>();
  typeOf(await videos.$job('render', '').cancel()).is<Job>();
  typeOf(await videos.$job('render', '').result()).is<{ at: string; runs: number }>();
  typeOf(await videos.$job('judge', '').result()).is<{ label: 'good' | 'bad'; stars: number }>();
  typeOf((await videos.$job('described', '').result()).stars).is<number>();
  typeOf(await videos.$job('bare', '').result()).is<number>();
  typeOf(await videos.$job('tick', '').result()).is<undefined>();
  typeOf(await videos.$job('countDown', '').result()).is<number>();
  // @ts-expect-error HTTP has no delay.
  await videos.bare('', { delayMs: 1 });
  // @ts-expect-error It is private to the application.
  videos.$job('inside', '');
  // @ts-expect-error So it cannot be submitted either.
  videos.inside(1);
  // @ts-expect-error It is no job.
  videos.$job('plain', '');
}

class Listener {
  shout = api({ input: io.stream(z.object({ text: z.string() })) }, async function* (messages) {
    for await (const { text } of messages) yield text;
  });
  words = api({ input: io.stream(z.string()) }, () => 1);
  size = api({ input: io.stream() }, () => 1);
}

export async function streamsIn(listener: Client<Listener>): Promise<void> {
  for await (const text of listener.shout([{ text: '' }])) typeOf(text).is<string>();
  listener.shout(given<AsyncGenerator<{ text: string }>>());
  listener.shout(given<ReadableStream<{ text: string }>>());
  listener.shout(given<File>());
  typeOf(await listener.size(given<File>().stream())).is<number>();
  listener.size(given<File>());
  listener.size(given<Uint8Array>());
  // @ts-expect-error One item is no stream.
  listener.shout({ text: '' });
  // @ts-expect-error The items have a schema.
  listener.shout([{ text: 1 }]);
  // @ts-expect-error A string is not sent as its characters.
  listener.words('text');
  // @ts-expect-error Only a WebSocket sends strings in place of bytes.
  listener.size(['text']);
}
