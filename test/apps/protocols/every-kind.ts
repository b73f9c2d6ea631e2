import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, ServeError } from 'troupe-serve';
import * as z from 'zod';

const TYPES =
  'bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64 string';
const everyType = io.fields(
  Object.fromEntries(TYPES.split(' ').map((type) => [type, io.tensor({ type: type as 'bool' })])),
);
const text = io.fields({ text: io.tensor({ type: 'string', dims: [1] }) });
const people = io.table({ name: 'string', age: 'number', member: 'boolean' });
const matrix = io.tensor({ type: 'float32', dims: [-1, 2] });
const pixels = io.tensor({ type: 'uint8' });
const picture = io.file({ types: ['image/png', 'image/jpeg'] });

/** Runs until the file exists or the call is cancelled, and logs both ends. */
async function waitFor(file: string) {
  const { signal, log, deadline } = context();
  log.info('waiting', { leftMs: deadline - Date.now() });
  while (!existsSync(file) && !signal.aborted) await sleep(10);
  if (signal.aborted) log.info('aborted');
  return 'done';
}

function fail(status: number): never {
  if (status === 0) throw new Error('the password is swordfish');
  throw new ServeError(status, `Refused with ${status} ✋`, {
    code: 'refused',
    details: { status },
  });
}

const RESULTS: Record<string, () => unknown> = {
  nothing: () => undefined,
  bytes: () => Uint8Array.of(0, 255),
  typedArray: () => Int16Array.of(-1, 2),
  half: () => ({ type: 'float16', dims: [1], data: Uint16Array.of(0x3e00) }),
  mixed: () => ({ label: 'a', scores: { type: 'int8', dims: [1], data: Int8Array.of(-3) } }),
  rich: () => ({ big: 2n ** 63n, when: new Date(0), set: new Set([1]), map: new Map([['a', 1]]) }),
  jsonResponse: () => Response.json({ ok: true }),
  fileResponse: () => new Response(Uint8Array.of(1), { headers: { 'content-type': 'image/png' } }),
  refusal: () => new Response('Members only', { status: 403 }),
  brokenTensor: () => ({ type: 'float32', dims: [5], data: Float32Array.of(1) }),
  longError: () => {
    throw new ServeError(422, '✋'.repeat(50_000), { details: 'x'.repeat(50_000) });
  },
};

class EveryKind {
  shout = api({ input: z.string(), output: z.string(), description: 'Shouts.' }, (words) =>
    words.toUpperCase(),
  );
  add = api({ input: z.object({ a: z.number(), b: z.number() }) }, ({ a, b }) => ({ sum: a + b }));
  double = api({ input: matrix, output: matrix }, (x) => ({
    ...x,
    data: x.data.map((n) => n * 2),
  }));
  pixels = api({ input: pixels, output: pixels }, (x) => x);
  people = api({ input: people, output: people }, (rows) => rows);
  picture = api({ input: picture, output: picture }, (file) => file);
  caption = api(
    { input: io.fields({ image: io.file(), label: z.string(), box: matrix }) },
    ({ image, label, box }) => ({ size: image.size, label, box: [...box.data] }),
  );
  result = api((name: string) => RESULTS[name]?.());
  header = api((name: string) => context().headers.get(name));
  fail = api(fail);
  wait = api(waitFor);
  words = api(function* () {
    yield* ['one ', 'two'];
  });
  blocks = api(function* () {
    yield* [Uint8Array.of(1), Uint8Array.of(2, 3)];
  });
  rows = api(function* (failAfter: boolean) {
    yield* [{ n: 1 }, { n: 2 }];
    if (failAfter) fail(0);
  });
  endless = api(function* () {
    try {
      for (;;) yield 'x'.repeat(10_000);
    } finally {
      context().log.info('stopped');
    }
  });

  everyType = api({ input: everyType, output: everyType }, (tensors) => tensors);
  whoami = api({ input: text, output: text }, () => ({ text: [context().requestId] }));
  failModel = api({ input: text, output: text }, (input) => fail(Number(input.text.data[0])));
  waitModel = api({ input: text, output: text }, async (input) => ({
    text: [await waitFor(input.text.data[0] ?? '')],
  }));

  call(input: unknown) {
    return input;
  }

  hidden() {
    return 'not an api field';
  }
}

export default deployment(EveryKind).bind();
