// Copied into a user's folder and type-checked there. Were the declarations to import something
// that is not published, these types would be `any`, and each line below would fail.
import {
  api,
  batch,
  type Context,
  context,
  deployment,
  type Handle,
  io,
  python,
  ServeError,
} from 'troupe-serve';
import type { serve } from 'troupe-serve/testing';
import { z } from 'zod';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function exactly<Expected>(): <Actual>(
  actual: Actual,
  ...mismatch: Same<Actual, Expected> extends true ? [] : [expected: Expected]
) => void;

class Model {
  size = 3;
  setup() {}
  count(text: string) {
    return text.length;
  }
  async *tokens(prompt: string) {
    yield prompt;
  }
  score = batch({ maxSize: 8 }, (texts: string[]) => texts.map((text) => text.length > 0));
  label = api({ input: z.object({ id: z.number() }) }, ({ id }) => id.toFixed());
  shape = api({ input: io.tensor({ type: 'float32' }) }, ({ data }) =>
    exactly<Float32Array>()(data),
  );
}

class Caller {
  constructor(readonly model: Handle<Model>) {}
}

export async function check(model: Handle<Model>, cluster: Awaited<ReturnType<typeof serve>>) {
  exactly<number>()(await model.count('text'));
  exactly<boolean>()(await model.score('text'));
  exactly<string>()(await model.$with({ timeoutMs: 1 }).label({ id: 1 }));
  for await (const token of model.tokens('text')) exactly<string>()(token);
  exactly<Context>()(context());
  exactly<number>()(new ServeError(400, 'no').status);
  exactly<string>()(cluster.url);

  // @ts-expect-error: a wrong argument
  await model.count(1);
  // @ts-expect-error: input that the schema refuses
  await model.label({ id: 'one' });
  // @ts-expect-error: a hook
  await model.setup();
  // @ts-expect-error: not a method
  model.size;
}

deployment(Caller).bind(deployment(Model).bind());
// @ts-expect-error: a missing argument
deployment(Caller).bind();
// @ts-expect-error: a deployment of another class
deployment(Caller).bind(deployment(class Other {}).bind());
// @ts-expect-error: an option that does not exist
deployment(Model, { replica: 2 });

interface Writer {
  scores(texts: string[]): number[];
  title(): Promise<string>;
  bytes(): Uint8Array;
  words(prompt: string): Iterable<string>;
}

export async function callPython() {
  const writer = await python<Writer>('./writer.py:Writer');
  exactly<Promise<number[]>>()(writer.scores(['a']));
  exactly<Promise<string>>()(writer.title());
  exactly<Promise<Uint8Array>>()(writer.bytes());
  for await (const word of writer.words('a')) exactly<string>()(word);
  // @ts-expect-error: the argument is not a list
  await writer.scores('a');
  const untyped = await python('./writer.py');
  exactly<unknown>()(await untyped.anything!(1));
}

class Room {
  state = { members: ['ada'] };
}

export async function checkWatch(room: Handle<Room>, model: Handle<Model>) {
  for await (const state of room.$with({ key: 'lobby' }).$watch()) {
    exactly<{ members: string[] } | undefined>()(state);
  }
  // @ts-expect-error: it has no state
  model.$watch();
}
