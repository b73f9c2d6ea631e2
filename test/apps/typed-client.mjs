import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { api, context, deployment, io, job, ServeError } from 'troupe-serve';
import { z } from 'zod';

const RESULTS = {
  nothing: () => undefined,
  null: () => null,
  text: () => '\ufeff{"not": "JSON"}\r\n',
  empty: () => '',
  date: () => new Date(0),
  data: () => ({ at: new Date(0), n: 5n, set: new Set([1]), map: new Map([['a', 1]]) }),
  bytes: () => Buffer.from([0, 255]),
  tensor: () => ({ type: 'bool', dims: [2, 1], data: Uint8Array.of(1, 0) }),
  file: () => new File(['{"a":1}'], 'é "1".json', { type: 'application/json' }),
  form: () => ({ file: new File([], 'empty.txt'), text: '3', lines: 'a\nb', n: 3, none: null }),
  response: () => Response.json({ a: 1 }, { status: 201 }),
  refusal: () => Response.json({ reason: 'closed' }, { status: 403 }),
  busy() {
    throw new ServeError(503, 'Busy.');
  },
  error() {
    throw new ServeError(409, 'Taken.', { code: 'taken', details: { by: 'ada' } });
  },
};

const CHUNKS = {
  none: [],
  mixed: ['a\n\nb', '', '\ud83d', { at: new Date(0) }, [1], Buffer.from([1, 255]), undefined],
  large: ['é'.repeat(1 << 20), new Uint8Array(1 << 20).fill(7)],
};

async function show(value) {
  if (value instanceof File) return `${value.name}|${value.type}|${await value.text()}`;
  if (ArrayBuffer.isView(value)) return `${value.constructor.name}(${value.join()})`;
  if (Array.isArray(value)) return Promise.all(value.map(show));
  if (value?.constructor !== Object) return inspect(value);
  const fields = Object.entries(value).map(async ([name, field]) => [name, await show(field)]);
  return Object.fromEntries(await Promise.all(fields));
}

class Served {
  /** By request id: 'running', then 'cancelled'. */
  #waits = new Map();

  echo = api((value) => value);
  show = api(show);
  result = api((name) => RESULTS[name]());
  rate = api({ input: z.object({ text: z.string() }) }, ({ text }) => ({ stars: text.length }));
  file = api({ input: io.file() }, show);
  table = api({ input: io.table({ age: 'number' }) }, (rows) => rows);
  wide = api({ input: io.tensor({ type: 'int64' }) }, ({ data }) => data.join());
  half = api({ input: io.tensor({ type: 'float16' }) }, (tensor) => tensor);
  fields = api(
    {
      input: io.fields({
        file: io.file(),
        pixels: io.tensor({ type: 'uint8' }),
        rows: io.table({ age: 'number' }),
        note: z.string().nullable(),
      }),
    },
    show,
  );
  'größe?' = api(() => 1);
  request = api(() => ({ key: context().key, ...Object.fromEntries(context().headers) }));

  chunks = api(function* (name) {
    yield* CHUNKS[name];
  });
  readable = api(() => ReadableStream.from(['a', 'b']));
  failing = api(function* (chunks) {
    yield* chunks;
    RESULTS.error();
  });
  dying = api(async function* (gate) {
    yield 'first';
    while (!existsSync(gate)) await sleep(10);
    process.kill(process.pid, 'SIGKILL');
  });
  stalling = api(async function* (chunks) {
    const cancelled = this.#untilCancelled();
    yield* chunks;
    await cancelled;
  });
  hanging = api(() => this.#untilCancelled());
  stateOf = api((requestId) => this.#waits.get(requestId));

  sum = api({ input: io.stream(z.object({ n: z.number() })) }, async (items) => {
    void this.#untilCancelled();
    let sum = 0;
    for await (const { n } of items) sum += n;
    return sum;
  });
  size = api({ input: io.stream(undefined, { maxBytes: 3_000_000 }) }, async (pieces) => {
    let size = 0;
    for await (const piece of pieces) size += piece.length;
    return size;
  });
  shout = api({ input: io.stream(z.string()) }, async function* (texts) {
    for await (const text of texts) {
      if (text === 'bye') return;
      yield text.toUpperCase();
    }
  });
  first = api({ input: io.stream(z.number()) }, async (numbers) => {
    for await (const number of numbers) return number;
  });

  later = api(job({ retries: 0 }, (name) => RESULTS[name]()));
  upload = api({ input: io.file() }, job(show));
  gated = api(
    job(async (gate) => {
      while (!existsSync(gate)) await sleep(10, undefined, { signal: context().signal });
      return 'passed';
    }),
  );

  call(input) {
    return { called: input };
  }

  hidden() {}

  #untilCancelled() {
    const { requestId, signal } = context();
    this.#waits.set(requestId, 'running');
    return new Promise((resolve) => signal.addEventListener('abort', resolve)).then(() => {
      this.#waits.set(requestId, 'cancelled');
    });
  }
}

export default deployment(Served).bind();
