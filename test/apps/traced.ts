import { trace } from '@opentelemetry/api';
import { api, batch, context, deployment, type Handle, io } from 'troupe-serve';
import * as z from 'zod';

const tracer = trace.getTracer('user');

function inSpan<Result>(name: string, work: () => Result): Promise<Awaited<Result>> {
  return tracer.startActiveSpan(name, async (span): Promise<Awaited<Result>> => {
    try {
      return await work();
    } finally {
      span.end();
    }
  });
}

class Back {
  shout(text: string) {
    if (text === 'fail') throw new Error('cannot shout');
    context().log.info('shouting');
    return text.toUpperCase();
  }

  async total(numbers: AsyncIterable<number>) {
    let total = 0;
    for await (const number of numbers) total += number;
    return total;
  }

  pair = batch({ maxSize: 2, maxWaitMs: 3_600_000 }, (inputs: null[]) =>
    inSpan('user model', () => inputs),
  );
}

class Front {
  constructor(readonly back: Handle<Back>) {}

  shout = api({ input: z.string() }, (text) => inSpan('user step', () => this.back.shout(text)));

  total = api({ input: io.stream(z.number()) }, (numbers) => this.back.total(numbers));

  pair = api(() => this.back.pair(null));

  count = api(async function* () {
    for (const number of [1, 2]) yield await inSpan('user chunk', () => number);
  });
}

export default deployment(Front).bind(deployment(Back).bind());
