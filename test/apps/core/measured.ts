import { Counter } from 'prom-client';
import { api, context, deployment, type Handle } from 'troupe-serve';
import { passGate } from './gate.js';

const words = new Counter({ name: 'words_total', help: 'Words seen.', labelNames: ['language'] });

class Inner {
  count(text: string) {
    words.inc({ language: 'en' }, text.split(' ').length);
  }
}

class Measured {
  constructor(private readonly inner: Handle<Inner>) {}

  count = api(({ text }: { text: string }) => this.inner.count(text));

  fail = api(() => {
    throw new Error('on purpose');
  });

  hold = api(({ gate }: { gate: string }) => passGate(gate));

  abandon = api(async () => {
    const { signal, log } = context();
    log.info('waiting');
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    signal.throwIfAborted();
  });

  stream = api(async function* () {
    yield 'first';
    await new Promise((resolve) => setTimeout(resolve, 300));
    yield 'last';
  });
}

export default deployment(Measured).bind(deployment(Inner, { replicas: 2 }).bind());
