import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import {
  api,
  batch,
  context,
  deployment,
  type Handle,
  io,
  job,
  type Middleware,
  ServeError,
} from 'troupe-serve';
import * as z from 'zod';
import { Sink } from './sink.js';

const Note = z.object({ text: z.string(), stars: z.number().default(3) });

async function* streamOf<Item>(items: Item[], error?: Error) {
  yield* items;
  if (error) throw error;
}

const readableOf = (items: unknown[]) =>
  Readable.toWeb(Readable.from(items)) as ReadableStream<unknown>;

class Tally {
  state = { total: 0 };

  async add(numbers: AsyncIterable<number>) {
    for await (const number of numbers) this.state.total += number;
    return this.state.total;
  }

  later = job(async (input: unknown) => input);
}

const guard: Middleware = (call, next) => {
  call.responseHeaders.set('x-guarded', 'yes');
  if (call.query.has('intruder')) throw new ServeError(401, 'Sign in.');
  return next();
};

class Front {
  readonly #local = new Sink();

  constructor(
    private readonly sink: Handle<Sink>,
    private readonly tally: Handle<Tally>,
  ) {}

  direct = api({ input: io.stream() }, (pieces) => this.#local.digest(pieces));
  relayed = api({ input: io.stream() }, (pieces) => this.sink.digest(pieces));
  notes = api({ input: io.stream(Note) }, (notes) => this.#local.list(notes));
  relayedNotes = api({ input: io.stream(Note) }, (notes) => this.sink.list(notes));

  shout = api({ input: io.stream(Note) }, async function* (notes) {
    for await (const { text } of notes) yield text.toUpperCase();
  });

  few = api({ input: io.stream(z.string(), { maxItemBytes: 8, maxBytes: 40 }) }, (words) =>
    this.#local.list(words),
  );

  sizes = api({ input: io.stream(undefined, { maxItemBytes: 4 }) }, async (pieces) =>
    (await this.#local.list(pieces)).map(({ length }) => length),
  );

  readonly #double = batch({ maxSize: 8 }, (numbers: number[]) => numbers.map((each) => 2 * each));
  doubled = api({ input: io.stream(z.number()) }, async function* (this: Front, numbers) {
    for await (const number of numbers) yield await this.#double(number);
  });

  add = api({ input: io.stream(z.number()) }, (numbers) =>
    this.tally.$with({ key: context().query.get('key') as string }).add(numbers),
  );

  query = api(() => [...context().query]);

  progress = api(
    async ({ id }: { id: string }) => this.#local.progress(id) ?? this.sink.progress(id),
  );

  /** Runs one of the calls below, and gives its result or the message of its error. */
  attempt = api(async (name: string) => {
    try {
      return { result: await this.#calls[name]?.() };
    } catch (error) {
      return { error: (error as Error).message };
    }
  });

  readonly #calls: Record<string, () => unknown> = {
    types: async () => {
      const items = await this.sink.list(streamOf([new Date(0), 1n, undefined, new Blob(['a'])]));
      return items.map((item) => Object.prototype.toString.call(item));
    },
    several: () => this.#local.list(this.sink.zip('n', streamOf([1, 2]), readableOf(['a', 'b']))),
    chained: () => this.sink.list(this.sink.zip('n', streamOf([1]), readableOf(['a']))),
    broken: () => this.sink.survive(streamOf([1], new ServeError(409, 'No more.'))),
    ownError: async () => {
      const own = new RangeError('mine');
      return (await this.sink.list(streamOf([1], own)).catch((error) => error)) === own;
    },
    left: async () => {
      const source = new Readable({ objectMode: true, read() {} });
      const closed = new Promise((resolve) => source.on('close', resolve));
      source.push('only');
      return (await Promise.all([this.sink.first(source), closed]))[0];
    },
    reused: async () => {
      const once = streamOf([1]);
      await this.sink.list(once);
      return this.sink.list(once);
    },
    missingFile: () => this.sink.list(createReadStream('/no/such/file')),
    unsendable: () => this.sink.list(streamOf([{ run() {} }])),
    nested: () => this.sink.list({ inner: streamOf([1]) } as never),
    valid: () => this.sink.numbers(streamOf([1, 2])),
    invalid: () => this.sink.numbers(streamOf([1, 'two']) as never),
    noStream: () => this.sink.numbers([1] as never),
    unwanted: () => this.sink.one(streamOf([1]) as never),
    job: () => this.tally.$with({ key: 'any' }).later(streamOf([1])),
  };
}

export default deployment(Front, { middleware: [guard] }).bind(
  deployment(Sink).bind(),
  deployment(Tally, { actor: {} }).bind(),
);
