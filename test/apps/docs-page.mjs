// What /-/docs has to send and to show.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, ServeError } from 'troupe-serve';
import * as z from 'zod';

const SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="300">';
const PICTURE = `${SQUARE}<rect width="900" height="300" fill="teal"/></svg>`;
const GIF = Buffer.from('R0lGODlhAQABAIAAAAD/AAAAACwAAAAAAQABAAACAkQBADs=', 'base64');

class Shown {
  async setup() {
    const gate = process.env.SETUP_GATE;
    while (gate && !existsSync(gate)) await sleep(10);
  }

  echo = api((input) => {
    const { headers } = context();
    return { input, type: headers.get('content-type'), note: headers.get('x-note') };
  });
  form = api(
    { input: io.fields({ rows: io.table({ n: 'number' }), limit: z.number().optional() }) },
    (fields) => fields,
  );

  doubled = api({ input: io.stream(z.object({ n: z.number() })) }, async function* (items) {
    for await (const { n } of items) yield { n: 2 * n };
  });
  size = api({ input: io.stream() }, async (pieces) => {
    let bytes = 0;
    for await (const piece of pieces) bytes += piece.length;
    return { bytes };
  });

  endless = api(async function* () {
    for (;;) yield await sleep(20, 'more ');
  });
  failing = api(async function* () {
    yield 'So far';
    throw new ServeError(422, 'It went "wrong".');
  });

  picture = api(() => new Blob([PICTURE], { type: 'image/svg+xml' }));
  pixels = api(() => GIF);
  bytes = api(function* () {
    yield* [Uint8Array.of(0, 255), Uint8Array.of(7)];
  });
  report = api(() => ({ title: 'Green', chart: new File([GIF], 'chart.gif') }));
}

export default deployment(Shown).bind();
