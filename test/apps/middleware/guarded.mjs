import { AsyncLocalStorage } from 'node:async_hooks';
import { api, context, deployment, io, ServeError } from 'troupe-serve';
import { z } from 'zod';

/** What has run in this replica. A request with `x-events` takes them, from the middleware. */
const events = [];
const tenant = new AsyncLocalStorage();

/** A schema that tells when it has been given a body. */
const noted = z.any().refine(() => events.push('decoded'));
const tensors = io.fields({ x: io.tensor({ type: 'int32' }) });

function signIn(call, next) {
  if (call.headers.has('x-events')) return events.splice(0);
  call.responseHeaders.set('x-method', call.method);
  const user = call.headers.get('authorization');
  if (user === 'banned') return new Response('Go away.', { status: 403 });
  if (!user) {
    call.responseHeaders.set('www-authenticate', 'Bearer');
    throw new ServeError(401, 'Sign in.');
  }
  call.locals.user = user;
  return tenant.run('acme', next);
}

const TRICKS = {
  wrap: async (_call, next) => ({ wrapped: await next() }),
  cached: () => ({ cached: true }),
  recover: (_call, next) => next().catch(({ message }) => `recovered from ${message}`),
  async veto(_call, next) {
    await next();
    throw new ServeError(403, 'Vetoed.');
  },
  async shout(_call, next) {
    const chunks = await next();
    return (async function* () {
      for await (const chunk of chunks) yield JSON.stringify(chunk).toUpperCase();
    })();
  },
  bigLocals(call, next) {
    call.locals.padding = 'x'.repeat(16 * 1024);
    return next();
  },
  liveLocals(call, next) {
    call.locals.query = () => {};
    return next();
  },
  headers(call, next) {
    for (const [name, value] of JSON.parse(call.headers.get('x-set'))) {
      call.responseHeaders.append(name, value === 'BIG' ? 'x'.repeat(16 * 1024) : value);
    }
    return next();
  },
};

const trick = (call, next) => TRICKS[call.headers.get('x-trick')]?.(call, next) ?? next();
const middleware = [signIn, trick];

function describe() {
  const { method, locals, client, release } = context();
  return { method, locals, client, release };
}

class Inner {
  describe() {
    const seen = structuredClone(describe());
    context().locals.user = 'changed by the callee';
    context().responseHeaders.set('x-inner', '1');
    return seen;
  }
}

class Guarded {
  constructor(inner) {
    this.inner = inner;
  }

  setup() {
    this.inSetup = describe();
  }

  echo = api({ input: noted }, (input) => {
    events.push('echo');
    return input;
  });

  model = api({ input: tensors, output: tensors }, (input) => {
    events.push('model');
    return input;
  });

  profile = api({ output: z.object({ name: z.string() }) }, () => ({ name: 'Ada', hash: 'h' }));

  profiles = api({ output: z.object({ name: z.string() }) }, function* () {
    context().responseHeaders.set('x-early', '1');
    yield { name: 'Ada', hash: 'h' };
    context().responseHeaders.set('x-late', '1');
    yield { name: 'Bob', hash: 'h' };
  });

  download = api(() => new Response(new ReadableStream({ cancel: () => events.push('stopped') })));

  crash = api(() => {
    throw new Error('a bug');
  });

  describe = api(async () => ({
    inner: await this.inner.describe(),
    outer: describe(),
    inSetup: this.inSetup,
    tenant: tenant.getStore(),
  }));

  call() {
    events.push('call');
    return 'called';
  }

  fetch(request) {
    events.push('fetch');
    const headers = { 'set-cookie': 'own=1', 'cache-control': 'public', 'x-url': request.url };
    if (!request.url.endsWith('/old')) return new Response('fetched', { headers });
    return Response.redirect(new URL('/new', request.url));
  }
}

class Counter {
  state = { count: 0 };

  setup() {
    events.push(`loaded ${context().key}`);
  }

  add = api((fails) => {
    this.state.count++;
    if (fails) throw new ServeError(409, 'a conflict');
    return this.state.count;
  });
}

export default ({ keyed }) =>
  keyed
    ? deployment(Counter, { [keyed]: {}, middleware }).bind()
    : deployment(Guarded, { middleware }).bind(deployment(Inner).bind());
