// Models behind OpenAI's routes. The last message tells `act` what to do.
import { setTimeout as sleep } from 'node:timers/promises';
import { api, batch, context, deployment, ServeError } from 'troupe-serve';
import { openai } from 'troupe-serve/openai';

/** By request id: what became of its generator. */
const fates = new Map();

async function* act({ messages, tools }) {
  const last = messages.at(-1);
  if (last.role === 'tool') {
    const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    yield `It is ${results.join(' and ')}.`;
  } else if (tools) {
    if (last.content === 'chatty') yield 'Let me look.';
    const { name } = tools[0].function;
    yield { toolCall: { name, arguments: { city: 'Oslo' } } };
    yield { toolCall: { id: 'second', name, arguments: '{"city":"Rome"}' } };
  } else yield* SCRIPTS[last.content]();
}

const SCRIPTS = {
  *counted() {
    yield* ['Hello', ', ', 'wörld\n\n', { usage: { inputTokens: 3, outputTokens: 4 } }];
  },
  *cut() {
    yield* ['Once upon', { finishReason: 'length' }];
  },
  refuse() {
    throw new ServeError(429, 'Slow down, "$code".', { code: 'slow_down' });
  },
  *'refuse midway'() {
    yield 'So far';
    throw new ServeError(422, 'It went wrong.', { code: 'went_wrong' });
  },
  *'crash midway'() {
    yield 'So far';
    throw new Error('a secret');
  },
  async *endless() {
    const { requestId } = context();
    fates.set(requestId, 'running');
    try {
      for (;;) yield await sleep(5, 'more');
    } finally {
      fates.set(requestId, 'stopped');
    }
  },
  async *stuck() {
    const { requestId, signal } = context();
    try {
      yield `${process.pid}`;
      fates.set(requestId, 'running');
      await sleep(600_000, undefined, { signal });
    } finally {
      fates.set(requestId, 'stopped');
    }
  },
};

class Backend {
  reply = act;
  fate = (id) => fates.get(id);
  /** The text as a number, and the size of the batch that it was in. */
  embed = batch({ maxSize: 64 }, (texts) =>
    texts.map((text) => Float32Array.of(Number(text), texts.length, -0.5)),
  );
}

class Gateway {
  constructor(backend) {
    this.backend = backend;
  }

  fetch = openai({
    local: { chat: act },
    'far/away': {
      chat: (request) => this.backend.reply(request),
      embed: (text) => this.backend.embed(text),
    },
    plain: { chat: async ({ messages }) => `You said ${messages.at(-1).content}.` },
  });

  fate = api(async ({ id }) => fates.get(id) ?? (await this.backend.fate(id)) ?? 'unknown');
}

function signIn(call, next) {
  if (call.headers.get('authorization') !== 'Bearer wrong') return next();
  call.responseHeaders.set('www-authenticate', 'Bearer');
  throw new ServeError(401, 'That key is wrong.', { code: 'invalid_api_key' });
}

export default deployment(Gateway, { middleware: [signIn] }).bind(deployment(Backend).bind());
