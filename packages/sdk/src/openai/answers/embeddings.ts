import { isTensor } from '@troupe/protocol/codec/tensor';
import type { Entry } from '../catalogue.js';
import { badParameter } from '../errors.js';
import type { EmbeddingsRequest } from '../requests/embeddings-request.js';
import { flaw, isCount } from './chunk.js';

type Numbers = number[] | Float32Array | Float64Array;

interface Encoded {
  embedding: number[] | string;
  inputTokens: number | undefined;
}

export async function embeddings(
  entry: Entry,
  request: EmbeddingsRequest,
  signal: AbortSignal,
): Promise<Response> {
  const results = await embedAll(entry, request, signal);
  const tokens = results.reduce((sum, { inputTokens }) => sum + (inputTokens ?? Number.NaN), 0);
  return Response.json({
    object: 'list',
    data: results.map(({ embedding }, index) => ({ object: 'embedding', index, embedding })),
    model: request.model,
    // A sum that left some texts out would be a wrong figure.
    ...(!Number.isNaN(tokens) && { usage: { prompt_tokens: tokens, total_tokens: tokens } }),
  });
}

/** After a failure or an abort no more calls start, and it waits for those that are running. */
async function embedAll(
  { model, embeds }: Entry,
  request: EmbeddingsRequest,
  signal: AbortSignal,
): Promise<Encoded[]> {
  const { input } = request;
  const results = new Array<Encoded>(input.length);
  const failures: unknown[] = [];
  const isWanted = (): boolean => failures.length === 0 && !signal.aborted;
  let next = 0;
  const embedOne = async (index: number): Promise<void> => {
    try {
      if (isWanted()) results[index] = encode(await model.embed?.(input[index] as string), request);
    } catch (error) {
      failures.push(error);
    }
  };
  // Each lane queues anew for every text, so a small request never waits for all of a large one.
  const lane = async (): Promise<void> => {
    while (next < input.length && isWanted()) await embeds.run(embedOne.bind(undefined, next++));
  };
  await Promise.all(Array.from({ length: Math.min(input.length, embeds.count) }, lane));
  if (failures.length > 0) throw failures[0];
  signal.throwIfAborted();
  return results;
}

function encode(result: unknown, request: EmbeddingsRequest): Encoded {
  const { embedding = result, usage } = Object(result);
  if (usage !== undefined && !isCount(usage?.inputTokens)) {
    throw flaw('embed() must give its usage as { inputTokens }', usage);
  }
  const numbers = numbersOf(embedding);
  const { model, dimensions = numbers.length, encoding_format } = request;
  if (dimensions !== numbers.length) {
    // Only a model that was trained for it still makes sense when it is cut short.
    const problem = `"${model}" always gives ${numbers.length} numbers.`;
    throw badParameter('dimensions', problem, 'unsupported_parameter');
  }
  return {
    embedding: encoding_format === 'base64' ? toBase64(numbers) : Array.from(numbers),
    inputTokens: usage?.inputTokens,
  };
}

function numbersOf(vector: unknown): Numbers {
  const isRow = isTensor(vector) && vector.dims.at(-1) === vector.data.length;
  const data = isRow ? vector.data : vector;
  const isList =
    Array.isArray(data) || data instanceof Float32Array || data instanceof Float64Array;
  if (isList && data.length > 0 && data.findIndex((each) => !Number.isFinite(each)) < 0)
    return data;
  throw flaw('embed() must give one list of finite numbers', vector);
}

function toBase64(numbers: Numbers): string {
  const bytes = Buffer.alloc(numbers.length * Float32Array.BYTES_PER_ELEMENT);
  let offset = 0;
  for (const number of numbers) offset = bytes.writeFloatLE(number, offset);
  return bytes.toString('base64');
}
