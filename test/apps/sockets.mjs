import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, ServeError } from 'troupe-serve';

const validate = (value) =>
  typeof value?.text === 'string' ? { value } : { issues: [{ message: 'Give text.' }] };
const Text = { '~standard': { version: 1, vendor: 'test', validate } };
const anything = { input: io.stream() };
const note = (text) => context().log.info(text);

async function passGate(path) {
  while (!existsSync(path)) await sleep(10, undefined, { signal: context().signal });
}

async function guard(call, next) {
  const { query, responseHeaders } = call;
  responseHeaders.set('x-guard', 'café');
  if (query.has('stranger')) throw new ServeError(401, 'Sign in.');
  if (query.has('elsewhere')) return Response.redirect('http://127.0.0.1/elsewhere', 307);
  if (query.has('protocol')) responseHeaders.set('sec-websocket-protocol', query.get('protocol'));
  return next();
}

class Sockets {
  echo = api(anything, async function* (messages) {
    yield* messages;
  });

  shout = api({ input: io.stream(Text, { maxItemBytes: 100 }) }, async function* (messages) {
    for await (const { text } of messages) {
      if (text === 'bye') return;
      if (text === 'bug') throw new Error('the password is swordfish');
      if (/^\d+$/.test(text)) throw new ServeError(Number(text), 'é'.repeat(100));
      yield { text: text.toUpperCase() };
    }
  });

  about = api(anything, () => {
    const { query, headers } = context();
    return { name: query.get('name'), cookie: headers.get('cookie') };
  });

  /** Reads nothing until the gate opens, and logs how its input ended. */
  count = api(anything, async function* (messages) {
    let count = 0;
    try {
      await passGate(context().query.get('gate') ?? '/');
      for await (const _message of messages) yield ++count;
      note(`ended after ${count}`);
    } catch (error) {
      note(`broke after ${count}: ${error.message}`);
    }
  });

  /** Never reads its input. */
  push = api(anything, async function* () {
    const { query } = context();
    try {
      for (;;) {
        yield 'é'.repeat(Number(query.get('length') ?? 1));
        await sleep(Number(query.get('pause') ?? 0));
      }
    } finally {
      note('stopped');
    }
  });

  pid = api(anything, async function* (messages) {
    for await (const _message of messages) yield process.pid;
  });

  plain = api((input) => input);

  fetch(request) {
    return new Response(`${request.method} reached fetch`);
  }
}

const options = JSON.parse(process.env.SOCKETS_OPTIONS ?? '{}');

export default deployment(Sockets, { middleware: [guard], ...options }).bind();
