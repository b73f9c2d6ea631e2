import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { createOpenAI } from '@ai-sdk/openai';
import { embedMany, generateText, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import * as z from 'zod';
import {
  eventually,
  expectError,
  fixture,
  onBothTransports,
  useCluster,
} from '../support/index.js';

const MODEL = 'far/away';
const GREETING = 'Hello, wörld\n\n';
const CITY = { type: 'object', properties: { city: { type: 'string' } } };
const say = (content) => [{ role: 'user' as const, content }];

onBothTransports("OpenAI's routes", (transport) => {
  const args = ['--route-prefix', '/ai', '--max-body-bytes', '100000'];
  const cluster = useCluster({ transport, app: fixture('openai.mjs'), args });
  const settings = () => ({ baseURL: `${cluster.url}/ai/v1`, apiKey: 'right' });
  const client = (more = {}) => new OpenAI({ ...settings(), maxRetries: 0, ...more });

  /** Each route by the `openai` client: a whole answer's text, and the pieces of a streamed one. */
  const ROUTES = {
    'chat completions': {
      whole: async (model, text, options?) =>
        (await client().chat.completions.create({ model, messages: say(text) }, options)).choices[0]
          .message.content,
      async *pieces(model, text, options?) {
        const body = { model, messages: say(text), stream: true as const };
        for await (const { choices } of await client().chat.completions.create(body, options)) {
          if (choices[0].delta.content) yield choices[0].delta.content;
        }
      },
    },
    responses: {
      whole: async (model, input, options?) =>
        (await client().responses.create({ model, input }, options)).output_text,
      async *pieces(model, input, options?) {
        const body = { model, input, stream: true as const };
        for await (const event of await client().responses.create(body, options)) {
          if (event.type === 'response.output_text.delta') yield event.delta;
        }
      },
    },
  };

  async function collect(pieces, into: unknown[] = []) {
    for await (const piece of pieces) into.push(piece);
    return into;
  }

  it('lists the models, and finds one with a slash in its name', async () => {
    const { data } = await client().models.list();
    assert.deepEqual(
      data.map(({ id }) => id),
      ['local', MODEL, 'plain'],
    );
    assert.deepEqual(await client().models.retrieve(MODEL), data[1]);
  });

  it('embeds the longest list through a handle, in order and in batches', async () => {
    const input = Array.from({ length: 2048 }, (_, at) => `${at}`);
    const answers = await Promise.all([
      client().embeddings.create({ model: MODEL, input }),
      client().embeddings.create({ model: MODEL, input, encoding_format: 'float' }),
    ]);
    for (const { data, usage } of answers) {
      assert.deepEqual(
        data.map(({ index, embedding }) => [index, embedding[0], embedding[2]]),
        input.map((_, at) => [at, at, -0.5]),
      );
      assert.ok(data.some(({ embedding }) => embedding[1] > 1));
      assert.equal(usage, undefined);
    }
    const model = createOpenAI(settings()).embedding(MODEL);
    const { embeddings } = await embedMany({ model, values: ['7', '8'], maxRetries: 0 });
    assert.deepEqual(
      embeddings.map(([first]) => first),
      [7, 8],
    );
  });

  for (const [name, { whole, pieces }] of Object.entries(ROUTES)) {
    describe(`${name}, by the openai client`, () => {
      it('answers streamed or not, whichever way the function does', async () => {
        assert.equal(await whole('plain', 'hi'), 'You said hi.');
        assert.deepEqual(await collect(pieces('plain', 'hi')), ['You said hi.']);
        assert.equal(await whole(MODEL, 'counted'), GREETING);
        assert.deepEqual(await collect(pieces(MODEL, 'counted')), ['Hello', ', ', 'wörld\n\n']);
      });

      it('gives an error before the first piece its own status', async () => {
        const error = {
          message: 'Slow down, "$code".',
          type: 'rate_limit_error',
          param: null,
          code: 'slow_down',
        };
        await assert.rejects(whole(MODEL, 'refuse'), { status: 429, error });
        await assert.rejects(collect(pieces(MODEL, 'refuse')), { status: 429, error });
      });

      it('throws for a failure midway, after the text so far', async () => {
        const got = [];
        const failure = { code: 'went_wrong', message: /It went wrong/ };
        await assert.rejects(collect(pieces(MODEL, 'refuse midway'), got), failure);
        assert.deepEqual(got, ['So far']);
        await assert.rejects(whole(MODEL, 'refuse midway'), { status: 422, ...failure });
      });

      it('keeps the text of a bug for the log', async () => {
        const id = randomUUID();
        await assert.rejects(
          collect(pieces('local', 'crash midway', { headers: { 'x-request-id': id } })),
          (error: any) => error.type === 'server_error' && !/secret/.test(error.message),
        );
        await eventually(() =>
          cluster.logs.some((record) => record.requestId === id && /a secret/.test(record.message)),
        );
      });

      for (const model of ['local', MODEL]) {
        it(`stops the generator of ${model} at an abort`, async () => {
          const calls = [whole, (...given) => collect(pieces(...given))];
          const cases = calls.flatMap((call) => ['endless', 'stuck'].map((text) => [call, text]));
          const abortOne = async ([call, text]) => {
            const [id, control] = [randomUUID(), new AbortController()];
            const options = { signal: control.signal, headers: { 'x-request-id': id } };
            const ended = call(model, text, options).catch(() => {});
            const becomes = (fate) =>
              eventually(async () => assert.equal(await cluster.call('/ai/fate', { id }), fate));
            await becomes('running');
            control.abort();
            await Promise.all([ended, becomes('stopped')]);
          };
          await Promise.all(cases.map(abortOne));
        });
      }
    });
  }

  it("satisfies the chat helper, through a tool's round trip", async () => {
    const weather = { name: 'weather', description: '', parameters: CITY, parse: JSON.parse };
    const tools = [{ type: 'function', function: { ...weather, function: ({ city }) => city } }];
    for (const stream of [false, true]) {
      const body: any = { model: MODEL, messages: say('chatty'), tools, stream };
      const runner = client().chat.completions.runTools(body);
      assert.equal(await runner.finalContent(), 'It is Oslo and Rome.');
      const [asking] = runner.allChatCompletions()[0].choices;
      assert.equal(asking.finish_reason, 'tool_calls');
      assert.equal(asking.message.content, 'Let me look.');
    }
  });

  it("satisfies the responses helper, through a tool's round trip", async () => {
    const tools = [{ type: 'function' as const, name: 'weather', parameters: CITY, strict: false }];
    const asking = client().responses.stream({ model: MODEL, input: 'chatty', tools });
    const { output } = await asking.finalResponse();
    const results = output.flatMap((item) =>
      item.type === 'function_call'
        ? { type: 'function_call_output', call_id: item.call_id, output: item.arguments }
        : [],
    );
    const input: any = [...say('chatty'), ...output, ...results];
    const { output_text } = await client().responses.create({ model: MODEL, input, tools });
    assert.equal(output_text, 'It is {"city":"Oslo"} and {"city":"Rome"}.');
  });

  for (const route of ['responses', 'chat']) {
    describe(`${route}, by the AI SDK`, () => {
      const tools = {
        weather: tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => city }),
      };
      const options = (prompt, more = {}) => ({
        model: createOpenAI(settings())[route](MODEL),
        prompt,
        maxRetries: 0,
        stopWhen: stepCountIs(2),
        ...more,
      });
      async function bothWays(prompt, more?) {
        const errors = [];
        const streamed = streamText({ ...options(prompt, more), onError: (e) => errors.push(e) });
        const summaries = [streamed, await generateText(options(prompt, more))].map(
          async (result) => {
            const { inputTokens, outputTokens } = await result.usage;
            return [await result.text, await result.finishReason, inputTokens, outputTokens];
          },
        );
        const [first, second] = await Promise.all(summaries);
        assert.deepEqual(errors, []);
        assert.deepEqual(first, second);
        return first;
      }

      it('gives the text, why it ended, and only usage that was reported', async () => {
        assert.deepEqual(await bothWays('counted'), [GREETING, 'stop', 3, 4]);
        assert.deepEqual(await bothWays('cut'), ['Once upon', 'length', undefined, undefined]);
      });

      it('runs tools, and brings their results back', async () => {
        const unstored = { tools, providerOptions: { openai: { store: false } } };
        assert.equal((await bothWays('terse', { tools }))[0], 'It is Oslo and Rome.');
        assert.equal((await bothWays('chatty', unstored))[0], 'It is Oslo and Rome.');
      });

      it('reports a failure midway', async () => {
        const errors: any[] = [];
        const onError = ({ error }) => void errors.push(error);
        const result = streamText({ ...options('refuse midway'), onError });
        assert.deepEqual(await collect(result.textStream), ['So far']);
        assert.equal(await result.finishReason, 'error');
        assert.deepEqual(
          errors.map(({ message }) => message),
          ['It went wrong.'],
        );
      });

      if (route === 'responses') {
        it('says what to set when the SDK refers to a stored message', async () => {
          const refusal = { statusCode: 400, message: /input\[1\].*store: false/ };
          await assert.rejects(generateText(options('chatty', { tools })), refusal);
        });
      }
    });
  }

  it("gives OpenAI's shape to the errors of middleware and of the proxy, and only there", async () => {
    await assert.rejects(client({ apiKey: 'wrong' }).models.list(), (error: any) => {
      assert.ok(error instanceof OpenAI.AuthenticationError);
      assert.deepEqual(error.error, {
        message: 'That key is wrong.',
        type: 'authentication_error',
        param: null,
        code: 'invalid_api_key',
      });
      return error.headers.get('www-authenticate') === 'Bearer' && Boolean(error.requestID);
    });
    const { whole } = ROUTES.responses;
    const tooLarge = { status: 413, type: 'invalid_request_error', code: 'too_large' };
    await assert.rejects(whole('plain', 'x'.repeat(100_000)), tooLarge);
    const late = whole('local', 'stuck', { headers: { 'x-request-timeout-ms': '50' } });
    await assert.rejects(late, { status: 504, type: 'server_error', code: 'timeout' });

    const headers = { authorization: 'Bearer wrong' };
    const ordinary = await expectError(cluster.post('/ai/fate', {}, { headers }), 401);
    assert.deepEqual(Object.keys(ordinary), ['code', 'message', 'requestId']);
  });

  it('ends a stream whose replica is killed with an error event, and counts it', async () => {
    const body = { model: 'local', input: 'stuck', stream: true };
    const response = await cluster.post('/ai/v1/responses', body);
    let text = '';
    const killed = new Set();
    for await (const piece of response.body!.pipeThrough(new TextDecoderStream())) {
      text += piece;
      const pid = /"delta":"(\d+)"/.exec(text)?.[1];
      if (pid && !killed.has(pid)) process.kill(Number(pid), 'SIGKILL');
      killed.add(pid);
    }
    const events = [...text.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));
    assert.deepEqual(
      events.map(({ sequence_number }) => sequence_number),
      events.map((_, at) => at),
    );
    assert.deepEqual([events.at(-1).type, events.at(-1).error.code], ['error', 'replica_lost']);
    await eventually(async () =>
      (await cluster.metrics()).value('troupe_http_requests_total', { status: '502' }),
    );
  });
});
