import assert from 'node:assert/strict';
import { api, deployment, type Handle } from 'troupe-serve';
import { VALUES } from './values.js';

class Point {
  x = 1;
  length() {
    return this.x;
  }
}

class Mirror {
  echo<Value>(value: Value): any {
    return value;
  }

  checked(name: string, value: unknown) {
    assert.deepEqual(value, VALUES[name]!());
    return value;
  }

  async answer(request: Request) {
    const text = `${request.method} ${request.url} ${await request.text()}`;
    return new Response(text, { status: 202, headers: request.headers });
  }

  readable() {
    return new Blob(['abc']).stream();
  }

  callback() {
    return { onDone() {} };
  }
}

const failureOf = async (call: () => Promise<unknown>) => {
  try {
    await call();
    return 'no failure';
  } catch (error) {
    return (error as Error).message;
  }
};

class Values {
  constructor(private readonly mirror: Handle<Mirror>) {}

  roundTrip = api(async ({ name }: { name: string }) => {
    assert.deepEqual(await this.mirror.checked(name, VALUES[name]!()), VALUES[name]!());
    return 'same';
  });

  files = api(async () => {
    const sent = [new Blob(['one'], { type: 'text/csv' }), new File(['two'], 'b.txt')];
    const [blob, file] = await this.mirror.echo(sent);
    return [
      [blob.constructor.name, blob.type, await blob.text()],
      [file.constructor.name, file.name, await file.text()],
    ];
  });

  error = api(async () => {
    const error = await this.mirror.echo(new RangeError('too far'));
    return [error instanceof Error, error.name, error.message];
  });

  instance = api(async () => {
    const point = await this.mirror.echo(new Point());
    return { point, isPlain: Object.getPrototypeOf(point) === Object.prototype };
  });

  web = api(async () => {
    const init = { method: 'PUT', body: 'sent', headers: { 'x-tag': 'kept' } };
    const response = await this.mirror.answer(new Request('http://inner/path', init));
    const stream = await this.mirror.readable();
    return {
      response: [response instanceof Response, response.status, response.headers.get('x-tag')],
      text: await response.text(),
      stream: [stream instanceof ReadableStream, await new Response(stream).text()],
    };
  });

  unsendable = api(async () => {
    const loop: unknown[] = [];
    loop.push(loop);
    return {
      argument: await failureOf(() => this.mirror.echo({ onDone() {} })),
      result: await failureOf(() => this.mirror.callback()),
      cycle: await failureOf(() => this.mirror.echo(loop)),
    };
  });
}

export default deployment(Values).bind(deployment(Mirror).bind());
