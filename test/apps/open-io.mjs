import { api, deployment, io, job } from 'troupe-serve';

const tensor = io.tensor();
const table = io.table();
const counts = io.table({ id: 'integer', share: 'number' });
const named = io.fields({ x: tensor });
const pair = io.fields({ left: table, right: table });
const same = (schema, handler = (input) => input) =>
  api({ input: schema, output: schema }, handler);

class Inner {
  echo = same(table);
}

class OpenIo {
  constructor(inner) {
    this.inner = inner;
  }

  tensor = same(tensor);
  typeOf = api({ input: tensor }, ({ type }) => type);
  table = same(table);
  counts = same(counts);
  model = same(named);
  pair = same(pair);
  later = same(
    table,
    job((rows) => rows),
  );
  relayed = same(table, (rows) => this.inner.echo(rows));
  derived = same(table, (rows) =>
    rows.map((row) => ({ ...row, n: row.n / 2, rank: row.n + 1, big: row.n > 1 })),
  );
  opened = api({ input: counts, output: table }, (rows) => rows);
  typed = api({ output: io.fields({ table }) }, () => ({
    table: {
      score: Float64Array.of(1),
      label: { type: 'int32', dims: [1], data: Int32Array.of(2) },
    },
  }));
}

export default deployment(OpenIo).bind(deployment(Inner).bind());
