import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { openai } from '../src/openai/index.js';

const [CHAT, RESPONSES, EMBEDDINGS] = ['/v1/chat/completions', '/v1/responses', '/v1/embeddings'];
const VALID = {
  [CHAT]: { model: 'm', messages: [{ role: 'user', content: 'hi' }] },
  [RESPONSES]: { model: 'm', input: 'hi' },
  [EMBEDDINGS]: { model: 'm', input: 'hi' },
};

function serverOf(model) {
  const serve = openai({ m: model });
  return (path, fields = {}, init = {}) => {
    const body = JSON.stringify({ ...VALID[path], ...fields });
    return serve(new Request(`http://127.0.0.1${path}`, { method: 'POST', body, ...init }));
  };
}

const post = serverOf({ chat: () => 'ok', embed: () => [1, 2] });
const json = async (response): Promise<any> => (await response).json();
const eventsOf = async (response) =>
  [...(await (await response).text()).matchAll(/^data: (\{.*)$/gm)].map(([, data]) =>
    JSON.parse(data),
  );

async function seenByChat(path, fields) {
  let seen: unknown;
  const chat = (request) => {
    seen = request;
    return '';
  };
  const response = await serverOf({ chat })(path, fields);
  assert.equal(response.status, 200, await response.text());
  return seen;
}

describe("requests to OpenAI's routes", () => {
  it('reach the function in one form from both routes', async () => {
    const schema = { name: 'place', schema: { type: 'object' } };
    const image = 'data:image/png;base64,AA==';
    const call = (id) => ({ id, type: 'function', function: { name: 'f', arguments: '{}' } });
    const callItem = (call_id) => ({ type: 'function_call', call_id, name: 'f', arguments: '{}' });
    const expected = {
      model: 'm',
      messages: [
        { role: 'system', content: 'Be brief.' },
        { role: 'user', content: 'one\ntwo' },
        { role: 'assistant', content: '', tool_calls: [call('a'), call('b')] },
        { role: 'tool', tool_call_id: 'a', content: 'done' },
        { role: 'user', content: [{ type: 'image_url', image_url: { url: image } }] },
      ],
      max_tokens: 5,
      max_completion_tokens: 5,
      stop: ['.'],
      top_k: 3,
      tools: [{ type: 'function', function: { name: 'f', parameters: {} } }],
      tool_choice: { type: 'function', function: { name: 'f' } },
      response_format: { type: 'json_schema', json_schema: schema },
    };
    const parts = (type) => ['one', 'two'].map((text) => ({ type, text }));
    const messages = expected.messages
      .with(1, { role: 'user', content: parts('text') })
      .with(2, { ...expected.messages[2], content: null });
    const chat = { ...expected, messages, max_completion_tokens: null, stop: '.', seed: null };
    assert.deepEqual(await seenByChat(CHAT, chat), expected);

    const responses = {
      instructions: 'Be brief.',
      input: [
        { role: 'user', content: parts('input_text') },
        { type: 'reasoning', summary: [] },
        callItem('a'),
        callItem('b'),
        { type: 'function_call_output', call_id: 'a', output: 'done' },
        { type: 'message', role: 'user', content: [{ type: 'input_image', image_url: image }] },
      ],
      max_output_tokens: 5,
      stop: '.',
      top_k: 3,
      store: true,
      previous_response_id: null,
      tools: [{ type: 'function', name: 'f', parameters: {}, strict: null }],
      tool_choice: { type: 'function', name: 'f' },
      text: { format: { type: 'json_schema', ...schema } },
    };
    assert.deepEqual(await seenByChat(RESPONSES, responses), expected);
  });

  const UNSUPPORTED = 'unsupported_parameter';
  const REFUSALS: [string, object, string, RegExp, string?][] = [
    [CHAT, { n: 2 }, 'n', /Only one/, UNSUPPORTED],
    [CHAT, { logprobs: true }, 'logprobs', /not supported/, UNSUPPORTED],
    [CHAT, { modalities: ['audio'] }, 'modalities', /only text/, UNSUPPORTED],
    [CHAT, { functions: [] }, 'functions', /Use tools/, UNSUPPORTED],
    [CHAT, { tools: [{ type: 'custom' }] }, 'tools[0].type', /Only function tools/],
    [CHAT, { model: undefined }, 'model', /Expected string/],
    [CHAT, { messages: [] }, 'messages', /1 to 100000/],
    [CHAT, { messages: [{ role: 'king' }] }, 'messages[0].role', /user/],
    [CHAT, { messages: [{ role: 'user' }] }, 'messages[0].content', /text or a list/],
    [CHAT, { temperature: 'hot' }, 'temperature', /number/],
    [RESPONSES, { previous_response_id: 'r' }, 'previous_response_id', /stores no/, UNSUPPORTED],
    [RESPONSES, { conversation: 'c' }, 'conversation', /stores no/, UNSUPPORTED],
    [RESPONSES, { background: true }, 'background', /stores no/, UNSUPPORTED],
    [RESPONSES, { input: [{ type: 'item_reference' }] }, 'input[0]', /stores no/, UNSUPPORTED],
    [RESPONSES, { input: [{ type: 'mcp_call' }] }, 'input[0].type', /function_call/],
    [RESPONSES, { tools: [{ type: 'web_search' }] }, 'tools[0].type', /Only function tools/],
    [RESPONSES, { max_tokens: 5 }, 'max_tokens', /max_output_tokens/, UNSUPPORTED],
    [EMBEDDINGS, { input: [[1, 2]] }, 'input[0]', /Token numbers/],
    [EMBEDDINGS, { input: ['a', ''] }, 'input[1]', /empty/],
    [EMBEDDINGS, { input: Array(2049).fill('a') }, 'input', /1 to 2048/],
    [EMBEDDINGS, { encoding_format: 'int8' }, 'encoding_format', /base64/],
  ];
  for (const [path, fields, param, message, code = 'invalid_value'] of REFUSALS) {
    it(`are refused at ${path} for ${param}, with ${message}`, async () => {
      const response = await post(path, fields);
      const { error } = await json(response);
      assert.match(error.message, message);
      assert.deepEqual(
        [response.status, error.type, error.param, error.code],
        [400, 'invalid_request_error', param, code],
      );
    });
  }

  it('may spell out the defaults of what is not supported', async () => {
    const defaults = { n: 1, logprobs: false, top_logprobs: 0, modalities: ['text'], audio: null };
    assert.equal((await post(CHAT, defaults)).status, 200);
    assert.equal((await post(EMBEDDINGS, { dimensions: 2 })).status, 200);
    await assert.rejects(post(EMBEDDINGS, { dimensions: 1 }), { status: 400, message: /gives 2/ });
  });

  it('are refused for a wrong model, route, verb or body', async () => {
    const refusal = async (pending) => {
      const response = await pending;
      const { code, message } = (await json(response)).error;
      return `${response.status} ${code} ${message}`;
    };
    assert.match(await refusal(post(CHAT, { model: 'constructor' })), /^404 model_not_found/);
    assert.match(await refusal(serverOf({ embed: () => [1] })(CHAT)), /^400 .*can't chat/);
    assert.match(await refusal(post('/chat/completions')), /^404 .*must end in \/v1/);
    assert.match(await refusal(post('/v1/models')), /^405 .*Use GET/);
    for (const body of ['', '{', '[]', '['.repeat(100_000)]) {
      assert.match(await refusal(post(CHAT, {}, { body })), /^400 .*JSON/);
    }
    const marked = `\ufeff${JSON.stringify(VALID[CHAT])}\r\n`;
    assert.equal((await post(CHAT, {}, { body: marked })).status, 200);
  });
});

describe("answers at OpenAI's routes", () => {
  const answering = (answer) => serverOf({ chat: () => answer });
  const usage = { inputTokens: 1, outputTokens: 2 };

  it('need a model with a function', () => {
    assert.throws(() => openai({}), /models by name/);
    assert.throws(() => openai({ m: { embeddings: () => [1] } as never }), /"m" needs a chat/);
  });

  it("tell a chat stream's usage last, and only when it is both asked for and known", async () => {
    const told = async (answer, include_usage) => {
      const fields = { stream: true, stream_options: { include_usage } };
      const events = await eventsOf(answering(answer)(CHAT, fields));
      return events.map(({ choices, usage }) => usage?.total_tokens ?? choices[0].finish_reason);
    };
    assert.deepEqual(await told([{ usage }, 'a'], true), [null, null, 'stop', 3]);
    assert.deepEqual(await told([{ usage }, 'a'], false), [null, null, 'stop']);
    assert.deepEqual(await told([], true), [null, 'stop']);
  });

  it('never split a character between two events', async () => {
    const events = await eventsOf(answering(['a\ud83d', '\ude00'])(CHAT, { stream: true }));
    assert.deepEqual(
      events.map(({ choices }) => choices[0].delta.content),
      ['', 'a', '😀', undefined],
    );
  });

  it('fail for a chunk or a vector that is wrong, naming it', async () => {
    const chunks = [
      undefined,
      7,
      { text: 'a' },
      { toolCall: {} },
      { usage: {} },
      { finishReason: 'x' },
    ];
    for (const chunk of chunks) {
      await assert.rejects(answering(['a', chunk])(CHAT), /TypeError: chat\(\) must give/);
    }
    const matrix = { type: 'float32', dims: [2, 2], data: new Float32Array(4) };
    for (const vector of [undefined, [], [Number.NaN], [[1]], 'text', matrix]) {
      await assert.rejects(serverOf({ embed: () => vector })(EMBEDDINGS), /embed\(\) must give/);
    }
  });

  it('stop a generator that runs past the limit, or that never waits, at an abort', async () => {
    let stops = 0;
    function* endless(text) {
      try {
        for (;;) yield text;
      } finally {
        stops++;
      }
    }
    await assert.rejects(answering(endless('x'.repeat(2 ** 20)))(RESPONSES), /over 16777216/);
    const signal = AbortSignal.timeout(1);
    await assert.rejects(answering(endless(''))(CHAT, {}, { signal }), { name: 'TimeoutError' });
    assert.equal(stops, 2);
  });

  it('ask for no more than the client has read, and stop when it leaves', async () => {
    let [pulls, cancels] = [0, 0];
    const source = new ReadableStream(
      {
        pull: (controller) => controller.enqueue(`${pulls++}`),
        cancel: () => void cancels++,
      },
      { highWaterMark: 0 },
    );
    const response = await answering(source)(CHAT, { stream: true });
    await nextTurn();
    await response.body!.cancel();
    assert.deepEqual([pulls, cancels], [1, 1]);
  });

  it("sum embeddings' usage only when every text has one", async () => {
    const row = { type: 'float32', dims: [1, 2], data: Float32Array.of(1, 2) };
    const embed = (text) => (text === 'uncounted' ? row : { embedding: row, usage });
    const answer = (input) => json(serverOf({ embed })(EMBEDDINGS, { input }));
    assert.deepEqual((await answer(['a', 'b'])).usage, { prompt_tokens: 2, total_tokens: 2 });
    const partly = await answer(['a', 'uncounted']);
    assert.deepEqual([partly.usage, partly.data[1].embedding], [undefined, [1, 2]]);
  });

  it('keep 256 embeds open over all requests, and start none after a failure', async () => {
    let [open, most, calls] = [0, 0, 0];
    const send = serverOf({
      async embed(text) {
        calls++;
        most = Math.max(most, ++open);
        await nextTurn();
        open--;
        if (text === 'bad') throw new Error('bad text');
        return [1];
      },
    });
    const input = Array(1000).fill('a');
    await Promise.all([send(EMBEDDINGS, { input }), send(EMBEDDINGS, { input })]);
    assert.deepEqual([most, calls], [256, 2000]);
    await assert.rejects(send(EMBEDDINGS, { input: input.with(0, 'bad') }), /bad text/);
    assert.deepEqual([open, calls], [0, 2256]);
  });
});
