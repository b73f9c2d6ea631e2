import { mark, markOf } from '../marks.js';
import { type InputOf, isSchema, type OutputOf, type Schema } from '../schema.js';
import { expected, refuse } from './issues.js';
import { ioSchema } from './shape.js';

const DEFAULT_MAX_ITEM_BYTES = 2 ** 20;
/** An item is held whole, like an ordinary body. */
const LARGEST_ITEM_BYTES = 2 ** 30;

export interface StreamOptions {
  /** For one item: a line, a message or a value. 1 MiB by default. */
  maxItemBytes?: number;
  /** For all the items together. Without it, a stream may be of any length. */
  maxBytes?: number;
}

/** An input that arrives while the handler runs, with each item checked by `item`. */
export function stream<Item extends Schema>(
  item: Item,
  options?: StreamOptions,
): Schema<AsyncIterable<InputOf<Item>>, AsyncIterable<OutputOf<Item>>>;
/** The same, of bytes, or of strings from a WebSocket's text messages. */
export function stream(
  item?: undefined,
  options?: StreamOptions,
): Schema<AsyncIterable<Uint8Array | string>>;
export function stream(item?: Schema, options: StreamOptions = {}): Schema<AsyncIterable<unknown>> {
  checkArguments(item, options);
  const { maxItemBytes = DEFAULT_MAX_ITEM_BYTES, maxBytes } = options;
  const schema = ioSchema<AsyncIterable<unknown>, AsyncIterable<unknown>>(
    () => {
      throw new TypeError(
        'io.stream() can only be the whole `input` of an api(). ' +
          'To stream a result, write a generator, and let `output` describe one chunk.',
      );
    },
    // A replica checks the items itself, since it also knows their sizes and their lines.
    (value) =>
      Symbol.asyncIterator in Object(value)
        ? { value: checked(value as AsyncIterable<unknown>, item) }
        : refuse(expected('a stream', value)),
  );
  return mark(schema, 'stream', { item, maxItemBytes, ...(maxBytes && { maxBytes }) });
}

async function* checked(items: AsyncIterable<unknown>, schema?: Schema): AsyncGenerator<unknown> {
  for await (const value of items) {
    const result = (await schema?.['~standard'].validate(value)) ?? { value };
    if (result.issues) throw new TypeError(`An item is invalid. ${result.issues[0]?.message}`);
    yield result.value;
  }
}

function checkArguments(item: unknown, { maxItemBytes, maxBytes, ...others }: StreamOptions): void {
  if (item !== undefined && (!isSchema(item) || markOf(item, 'stream'))) {
    throw new TypeError(
      'io.stream() takes the schema of one item, and then options. ' +
        'For bytes with options, write io.stream(undefined, { maxBytes }).',
    );
  }
  const [unknown] = Object.keys(others);
  if (unknown) {
    throw new TypeError(`io.stream() has no option "${unknown}". It has maxItemBytes, maxBytes.`);
  }
  checkSize('maxItemBytes', maxItemBytes, LARGEST_ITEM_BYTES);
  checkSize('maxBytes', maxBytes, Number.MAX_SAFE_INTEGER);
}

function checkSize(name: string, bytes: number | undefined, most: number): void {
  if (bytes === undefined || (Number.isInteger(bytes) && bytes > 0 && bytes <= most)) return;
  throw new TypeError(
    `io.stream()'s ${name} must be a whole number from 1 to ${most}, not ${bytes}.`,
  );
}
