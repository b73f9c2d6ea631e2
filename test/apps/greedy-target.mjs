// What slow, stalled and greedy clients call.
import { existsSync } from 'node:fs';
import { api, deployment, io, ServeError } from 'troupe-serve';

const bytes = io.tensor({ type: 'uint8', dims: [-1] });
const model = { input: io.fields({ x: bytes }), output: io.fields({ y: bytes }) };
const LATIN = { 'x-name': 'caf\xe9', 'content-disposition': 'attachment; filename="\xe9.txt"' };

class Target {
  streams = 0;

  echo = api((input) => input);
  size = api((input) => input.length);
  large = api((length) => Buffer.alloc(length, 1));
  openStreams = api(() => this.streams);

  /** Gives 1 MB of zeros for each unit of the first value. */
  grow = api(model, ({ x }) => {
    const data = new Uint8Array(x.data[0] * 1e6);
    return { y: { type: 'uint8', dims: [data.length], data } };
  });

  /** Blocks the event loop until the file exists. */
  block = api((gate) => {
    console.log('blocked');
    const cell = new Int32Array(new SharedArrayBuffer(4));
    while (!existsSync(gate)) Atomics.wait(cell, 0, 0, 20);
  });

  flood = api(async function* (chunkBytes) {
    this.streams++;
    try {
      for (;;) yield Buffer.alloc(chunkBytes, 'a');
    } finally {
      this.streams--;
    }
  });

  breaks = api(async function* () {
    yield 'first';
    throw new ServeError(409, 'Out of tokens.', { details: { file: new File([], 'a') } });
  });

  oddDetails = api(() => {
    throw new ServeError(422, 'No.', { details: { file: new File([], 'a') } });
  });

  fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname === '/whole') return new Response('a', { headers: LATIN });
    return new Response(new ReadableStream({ start: (stream) => stream.enqueue('a') }), {
      headers: LATIN,
    });
  }
}

export default deployment(Target, { maxOngoingRequests: 32 }).bind();
