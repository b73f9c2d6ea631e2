import { api, context, deployment, type Handle, io } from 'troupe-serve';
import * as v from 'valibot';
import * as z from 'zod';

const matrix = io.tensor({ type: 'float32', dims: [-1, 2] });
const ids = io.tensor({ type: 'int64', dims: [-1] });
const people = io.table({ name: 'string', pay: 'number', ok: 'boolean' });
const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});

class Doubler {
  double = api({ input: matrix, output: matrix }, ({ type, dims, data }) => ({
    type,
    dims,
    data: data.map((value) => value * 2),
  }));
}

class Typed {
  constructor(private readonly doubler: Handle<Doubler>) {}

  greet = api(
    {
      input: z.object({ name: z.string().min(1), times: z.number().int().default(1) }),
      output: z.object({ greeting: z.string() }),
      description: 'Says hello. <img src=x onerror="document.title=1">',
    },
    ({ name, times }) => ({ greeting: `${'hello '.repeat(times)}${name}`, internal: 'dropped' }),
  );

  call = api({ input: v.object({ n: v.number() }) }, ({ n }) => ({ next: n + 1 }));
  echo = api((input: unknown) => ({ input }));
  tree = api({ input: tree, output: tree }, (root) => root);
  double = api({ input: matrix, output: matrix }, (rows) => this.doubler.double(rows));
  ids = api({ input: ids, output: ids }, (tensor) => tensor);
  people = api({ input: people, output: people }, (rows) => rows);
  image = api({ input: io.file({ types: ['image/*'] }), output: io.file() }, (file) => file);

  upload = api(
    {
      input: io.fields({
        file: io.file({ maxBytes: 100 }),
        copies: z.number(),
        people,
        note: z.string().optional(),
      }),
    },
    async ({ file, copies, people }) => ({
      name: file.name,
      text: (await file.text()).repeat(copies),
      people: people.length,
    }),
  );

  report = api({ output: io.fields({ file: io.file(), ids }) }, () => ({
    file: new File(['a\nb'], 'report.txt'),
    ids: [1n, 2n],
  }));

  /** Streams the values, then stays open if asked to. Only numbers pass the output schema. */
  stream = api(
    {
      input: z.object({ values: z.array(z.any()), stayOpen: z.boolean().optional() }),
      output: z.number(),
    },
    async function* ({ values, stayOpen }) {
      yield* values;
      if (stayOpen) await new Promise((done) => context().signal.addEventListener('abort', done));
    },
  );

  badOutput = api({ output: z.object({ score: z.number() }) }, () => ({ score: 'a' as never }));
  badHandleCall = api(() => this.doubler.double([[1, 2, 3]]));
}

export default deployment(Typed).bind(deployment(Doubler).bind());
