// What the client must do wherever it runs. Node.js and a page in Chromium both load this file, so
// each scenario gives plain data, and the test compares it with `expected`.

const KEYS = ['ada', 'é', 'Ã©', '会話 🙂', 'à'];
const EPOCH = '1970-01-01T00:00:00.000Z';

const describeFile = async (file) => `${file.name}|${file.type}|${await file.text()}`;
const describeBytes = (value) => (value instanceof Uint8Array ? `bytes ${value.join()}` : value);

async function collect(stream, chunks = []) {
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

/** Gives what `pending` rejects with. */
function failureOf(pending) {
  return pending.then(
    (value) => Promise.reject(new Error(`It succeeded, with ${JSON.stringify(value)}`)),
    (error) => error,
  );
}

/** A client whose one call the replica can be asked about. */
function watched({ connect, url, client }) {
  const requestId = `watched-${Math.random()}`;
  return {
    watchedClient: connect(url, { headers: { 'x-request-id': requestId } }),
    async reaches(state) {
      while ((await client.stateOf(requestId)) !== state) {
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
      return state;
    },
  };
}

export const scenarios = {
  'sends each JSON value as it is': {
    run: ({ client }) =>
      Promise.all(
        [undefined, null, '', '3', 3, false, { a: ['\ufeffé\n'] }].map((one) => client.show(one)),
      ),
    expected: ['undefined', 'null', "''", "'3'", '3', 'false', { a: ["'\ufeffé\\n'"] }],
  },

  'gets text, nothing and JSON': {
    run: ({ client }) =>
      Promise.all(
        ['nothing', 'null', 'text', 'empty', 'date', 'data', 'tensor'].map(client.result),
      ),
    expected: [
      undefined,
      null,
      '\ufeff{"not": "JSON"}\r\n',
      '',
      EPOCH,
      { at: EPOCH, n: 5, set: [1], map: { a: 1 } },
      [[true], [false]],
    ],
  },

  'sends bytes and files, alone or anywhere in a value': {
    async run({ client }) {
      const file = new File(['a\nb'], 'é.txt', { type: 'text/plain' });
      const bytes = Uint8Array.of(9, 0, 255, 9).subarray(1, 3);
      return [
        await client.show(bytes),
        await client.show(new Uint8Array()),
        await client.show({ files: [file, file], deep: { bytes }, text: '3\n', n: 3 }),
        await client.file(file),
        await client.file(new Blob([], { type: 'image/png' })),
        await client.file(Uint8Array.of(104, 105)),
      ];
    },
    expected: [
      'Uint8Array(0,255)',
      'Uint8Array()',
      {
        files: ['é.txt|text/plain|a\nb', 'é.txt|text/plain|a\nb'],
        deep: { bytes: 'Uint8Array(0,255)' },
        text: "'3\\n'",
        n: '3',
      },
      'é.txt|text/plain|a\nb',
      'file|image/png|',
      'file|application/octet-stream|hi',
    ],
  },

  'gets bytes, a file, fields with a file, and a Response': {
    async run({ client }) {
      const { file, ...fields } = await client.result('form');
      const response = await client.result('response');
      return [
        describeBytes(await client.result('bytes')),
        await describeFile(await client.result('file')),
        [file.name, file.size, fields],
        [response.status, await response.json()],
      ];
    },
    expected: [
      'bytes 0,255',
      'é "1".json|application/json|{"a":1}',
      ['empty.txt', 0, { text: '3', lines: 'a\nb', n: 3, none: null }],
      [201, { a: 1 }],
    ],
  },

  'sends tensors, tables and fields in each of their forms': {
    run: async ({ client }) => [
      await client.wide([1n, 2n ** 63n - 1n]),
      await client.wide({ type: 'int64', dims: [1], data: BigInt64Array.of(-(2n ** 63n)) }),
      await client.half({ type: 'float16', dims: [1, 2], data: Uint16Array.of(0x3c00, 0xc000) }),
      await client.table([{ age: 1 }]),
      await client.table({ age: Float64Array.of(2) }),
      await client.table('age\n3'),
      await client.table(new File(['Age\r\n4\r\n'], 'people.csv')),
      await client.fields({
        file: Uint8Array.of(104),
        pixels: Uint8Array.of(1, 2),
        rows: 'age\n5',
        note: null,
      }),
    ],
    expected: [
      '1,9223372036854775807',
      '-9223372036854775808',
      [[1, -2]],
      ...[1, 2, 3, 4].map((age) => [{ age }]),
      {
        file: 'file||h',
        pixels: { type: "'uint8'", dims: ['2'], data: 'Uint8Array(1,2)' },
        rows: [{ age: '5' }],
        note: 'null',
      },
    ],
  },

  'reaches call and a field of any name, and no method': {
    run: async ({ client }) => [
      await client.call({ a: 1 }),
      await client['größe?'](),
      (await failureOf(client.hidden())).status,
    ],
    expected: [{ called: { a: 1 } }, 1, 404],
  },

  'sends headers, and keys that are not ASCII': {
    async run({ connect, url }) {
      let count = 0;
      const client = connect(`${url}/`, { headers: async () => ({ authorization: `${++count}` }) });
      const seen = [];
      for (const key of KEYS) {
        const request = await client.$with({ key }).$with({ timeoutMs: 30_000 }).request();
        seen.push([request.key, request.authorization, request['x-request-timeout-ms']]);
      }
      return seen;
    },
    expected: KEYS.map((key, at) => [key, `${at + 1}`, '30000']),
  },

  'fails with a ServeError that has the request id': {
    async run({ connect, url, ServeError }) {
      const client = connect(url, { headers: { 'x-request-id': 'mine' } });
      const calls = [client.result('error'), client.result('refusal'), client.rate({ text: 1 })];
      return (await Promise.all(calls.map(failureOf))).map((error) => [
        error instanceof ServeError,
        error.requestId,
        error.status,
        error.code,
        error.details[0]?.path ?? error.details,
      ]);
    },
    expected: [
      [true, 'mine', 409, 'taken', { by: 'ada' }],
      [true, 'mine', 403, 'forbidden', { reason: 'closed' }],
      [true, 'mine', 400, 'invalid_input', ['text']],
    ],
  },

  'streams each chunk as it was yielded': {
    async run({ client }) {
      const [text, bytes] = await collect(client.chunks('large'));
      return [
        await collect(client.chunks('none')),
        (await collect(client.chunks('mixed'))).map((one) => JSON.stringify(describeBytes(one))),
        [text === 'é'.repeat(1 << 20), bytes.length, bytes.every((byte) => byte === 7)],
        await collect(await client.readable()),
        await collect(client.echo('no stream')),
      ];
    },
    expected: [
      [],
      ['"a\\n\\nb"', '""', '"\\ud83d"', `{"at":"${EPOCH}"}`, '[1]', '"bytes 1,255"', 'null'],
      [true, 1 << 20, true],
      ['a', 'b'],
      ['no stream'],
    ],
  },

  "throws a stream's error, before its first chunk or after": {
    run: ({ client }) =>
      Promise.all(
        [[], ['a', 'b']].map(async (sent) => {
          const chunks = [];
          const { status, code, details, requestId } = await failureOf(
            collect(client.failing(sent), chunks),
          );
          return [chunks, status, code, details, requestId.length];
        }),
      ),
    expected: [[], ['a', 'b']].map((chunks) => [chunks, 409, 'taken', { by: 'ada' }, 32]),
  },

  'cancels a stream that is left': {
    async run(given) {
      const { watchedClient, reaches } = watched(given);
      for await (const _chunk of watchedClient.stalling(['a'])) break;
      return reaches('cancelled');
    },
    expected: 'cancelled',
  },

  'cancels a stream that is left while it waits, even for its first chunk': {
    run: (given) =>
      Promise.all(
        [[], ['a']].map(async (chunks) => {
          const { watchedClient, reaches } = watched(given);
          const iterator = watchedClient.stalling(chunks)[Symbol.asyncIterator]();
          for (const _chunk of chunks) await iterator.next();
          const waiting = iterator.next();
          await reaches('running');
          await iterator.return();
          return [(await waiting).done, await reaches('cancelled')];
        }),
      ),
    expected: Array(2).fill([true, 'cancelled']),
  },

  "cancels a call or a stream at its signal, and rejects with the signal's reason": {
    run: (given) =>
      Promise.all(
        [(client) => client.hanging(), (client) => collect(client.stalling(['a']))].map(
          async (start) => {
            const { watchedClient, reaches } = watched(given);
            const controller = new AbortController();
            const client = watchedClient.$with({ signal: controller.signal });
            const failure = failureOf(start(client));
            await reaches('running');
            controller.abort('enough');
            return [await failure, await reaches('cancelled'), await failureOf(client.echo(1))];
          },
        ),
      ),
    expected: Array(2).fill(['enough', 'cancelled', 'enough']),
  },

  'times out a call, and a wait for a chunk': {
    async run({ client }) {
      const hasty = client.$with({ timeoutMs: 200 });
      const failures = [hasty.hanging(), collect(hasty.stalling(['a']))].map(failureOf);
      return (await Promise.all(failures)).map(({ status, code }) => [status, code]);
    },
    expected: Array(2).fill([504, 'timeout']),
  },

  'submits a job, and gets its result or its error as a call would': {
    async run({ client }) {
      const resultOf = async (name) => client.$job('later', (await client.later(name)).id).result();
      const failures = await Promise.all(['error', 'busy'].map(resultOf).map(failureOf));
      return [
        await resultOf('date'),
        await resultOf('nothing'),
        await describeFile(await resultOf('file')),
        failures.map(({ status, message }) => [status, message]),
        (await failureOf(client.$job('later', 'unknown').result())).status,
      ];
    },
    expected: [
      EPOCH,
      undefined,
      'é "1".json|application/json|{"a":1}',
      [
        [409, 'Taken.'],
        [503, 'Busy.'],
      ],
      404,
    ],
  },

  'sends each kind of iterable to a stream field, and a Blob of lines': {
    async run({ client }) {
      const items = [{ n: 1 }, { n: 2 }];
      async function* generated() {
        yield* items;
      }
      const readable = new ReadableStream({
        start(controller) {
          for (const item of items) controller.enqueue(item);
          controller.close();
        },
      });
      const lines = new Blob(['{"n":1}\n{"n":2}']);
      const inputs = [items, new Set(items), items.values(), generated(), readable, lines, []];
      const sums = await Promise.all(inputs.map((input) => client.sum(input)));
      return [sums, await collect(client.shout(['a\nb', '', 'é']))];
    },
    expected: [
      [3, 3, 3, 3, 3, 3, 0],
      ['A\nB', '', 'É'],
    ],
  },

  'sends bytes to a stream field in each form, up to its limit exactly': {
    async run({ client }) {
      const [bytes, most] = [Uint8Array.of(1, 2), new Uint8Array(3_000_000)];
      const file = new File([most], 'a.bin');
      const inputs = [new Blob(), new Uint8Array(), bytes, [bytes, bytes], file, file.stream()];
      const sizes = [];
      for (const input of inputs) sizes.push(await client.size(input));
      return [sizes, (await failureOf(client.size(new Blob([most, bytes])))).status];
    },
    expected: [[0, 0, 2, 4, 3_000_000, 3_000_000], 413],
  },

  'asks only once whether a field takes an array as a stream': {
    async run({ connect, url }) {
      const statuses = [];
      const client = connect(url, {
        async fetch(...request) {
          const response = await fetch(...request);
          statuses.push(response.status);
          return response;
        },
      });
      return [await client.sum([{ n: 1 }]), await client.sum([{ n: 2 }]), statuses];
    },
    expected: [1, 2, [415, 200, 200]],
  },

  'says why a field cannot take a stream': {
    async run({ client }) {
      const calls = [
        client.echo([1].values()),
        client.sum({ n: 1 }),
        client.sum([{ n: 1 }, { n: 'two' }]),
        client.sum([Uint8Array.of(1)]),
        client.size(['text']),
        client.size([Uint8Array.of(1), 2].values()),
      ];
      const errors = await Promise.all(calls.map(failureOf));
      return errors.map(({ status, message }) => `${status} ${message.split('. ')[0]}`);
    },
    expected: [
      '415 A stream was sent to echo, whose input is not an io.stream().',
      '415 sum takes a stream',
      '400 Line 2 is invalid',
      '415 sum takes a stream of JSON items, or a Blob of NDJSON.',
      '415 size takes a stream of bytes',
      'undefined A stream cannot mix bytes with other items.',
    ],
  },

  'closes an input that has stalled at the timeout': {
    async run({ client }) {
      let closed;
      const isClosed = new Promise((resolve) => {
        closed = resolve;
      });
      const start = (controller) => controller.enqueue({ n: 1 });
      const input = new ReadableStream({ start, cancel: () => closed(true) });
      return [
        (await failureOf(client.$with({ timeoutMs: 100 }).sum(input))).status,
        await isClosed,
      ];
    },
    expected: [504, true],
  },

  'gets the same job for the same idempotency key': {
    async run({ client }) {
      const options = { idempotencyKey: `鍵 ${Math.random()}` };
      const upload = (text) => client.upload(new File([text], 'a.txt'), options);
      const [first, again] = [await upload('a'), await upload('a')];
      return [first.id === again.id, (await failureOf(upload('b'))).status];
    },
    expected: [true, 422],
  },

  'stops waiting for a job at its timeout, and cancels it only when asked': {
    async run({ client }) {
      const { id } = await client.gated('never-opened');
      const job = client.$job('gated', id);
      const waited = await failureOf(client.$with({ timeoutMs: 200 }).$job('gated', id).result());
      return [
        waited.code,
        (await job.get()).finishedAt,
        (await job.cancel()).status,
        (await failureOf(job.result())).code,
      ];
    },
    expected: ['timeout', undefined, 'cancelled', 'cancelled'],
  },

  "lets a page read a job's Location": {
    async run({ url }) {
      const response = await fetch(`${url}/later`, { method: 'POST', body: 'null' });
      return response.headers.get('location').replace((await response.json()).id, 'ID');
    },
    expected: '/shop/later/ID',
  },
};

/** `library` is the module `troupe-serve/client`. */
export function runScenario(name, library, url) {
  return scenarios[name].run({ ...library, url, client: library.connect(url) });
}
