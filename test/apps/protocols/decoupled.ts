import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment, io, type Middleware, ServeError } from 'troupe-serve';

const text = io.fields({ text: io.tensor({ type: 'string', dims: [1] }) });
const word = io.fields({
  word: io.tensor({ type: 'string', dims: [1] }),
  index: io.tensor({ type: 'int32', dims: [1] }),
});

const guard: Middleware = (call, next) => {
  if (call.headers.has('x-stranger')) throw new ServeError(401, 'Sign in.');
  call.responseHeaders.set('x-guard', 'passed');
  return next();
};

/** A word that is a path waits for that file, and "!" and "?" fail. */
async function* split(sentence = '') {
  try {
    for (const [index, each] of sentence.split(' ').filter(Boolean).entries()) {
      if (each === '!') throw new ServeError(422, 'No shouting.');
      if (each === '?') throw new Error('the password is swordfish');
      while (each.startsWith('/') && !existsSync(each) && !context().signal.aborted)
        await sleep(10);
      yield { word: [each], index: [index] };
    }
  } finally {
    context().log.info('stopped');
  }
}

class Decoupled {
  split = api({ input: text, output: word }, async function* (input) {
    yield* split(input.text.data[0]);
  });
  /** Not a generator function, so it is known to stream only once it does. */
  relay = api({ input: text, output: word }, (input) => split(input.text.data[0]));
  /** It shares its name with an ordinary model of another application. */
  failModel = api({ input: text, output: text }, function* () {});
  flood = api({ input: text, output: text }, function* () {
    try {
      for (;;) yield { text: ['x'.repeat(50_000)] };
    } finally {
      context().log.info('stopped');
    }
  });
}

export default deployment(Decoupled, { middleware: [guard] }).bind();
