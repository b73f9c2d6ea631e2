// What becomes of a value on its way through HTTP. These types mirror `toPlainData` and
// `httpValueReply` for results, and `encodeInput` for inputs.

type JsonScalar = string | number | boolean | null;
/** What JSON leaves out of an object, and makes `null` in an array. */
type Unwritten = symbol | ((...args: never[]) => unknown);

/** A tensor's elements. Its type does not tell its rank, and with rank 0 it is one element. */
type NestedArray<Element> = Element | NestedArray<Element>[];

type TensorElement<Type, Data> = Data extends string[]
  ? string
  : Data extends Uint8Array
    ? ('bool' extends Type ? boolean : never) | ('uint8' extends Type ? number : never)
    : number;

type JsonItem<Item> = Item extends Unwritten | undefined ? null : Json<Item>;

/** A value after JSON. A file is left as it is, since it either travels beside the JSON or fails. */
type Json<Value> = unknown extends Value
  ? Value
  : Value extends JsonScalar | Blob | undefined
    ? Value
    : Value extends Unwritten
      ? undefined
      : Value extends bigint
        ? number
        : Value extends ArrayBuffer | ArrayBufferView
          ? number[]
          : Value extends readonly unknown[]
            ? JsonArray<Value>
            : JsonObject<Value>;

// Only an array that is written as one is resolved lazily, as a recursive type needs.
type JsonArray<List extends readonly unknown[]> = List[number][] extends List
  ? JsonItem<List[number]>[]
  : { -readonly [Index in keyof List]: JsonItem<List[Index]> };

type JsonObject<Value> = Value extends {
  type: infer Type extends string;
  dims: readonly number[];
  data: infer Data extends ArrayBufferView | string[];
}
  ? NestedArray<TensorElement<Type, Data>>
  : Value extends { toJSON(): infer Replaced }
    ? Json<Replaced>
    : Value extends ReadonlyMap<unknown, infer Item>
      ? Record<string, Json<Item>>
      : Value extends ReadonlySet<infer Item>
        ? JsonItem<Item>[]
        : Value extends Error
          ? JsonFields<Omit<Value, keyof Error>>
          : JsonFields<Value>;

type JsonFields<Value> = {
  -readonly [Name in keyof Value as WrittenName<Name, Value[Name]>]: Json<Value[Name]>;
};

type WrittenName<Name, Field> = Name extends symbol
  ? never
  : 0 extends 1 & Field
    ? Name
    : [Field] extends [Unwritten]
      ? never
      : Name;

type ReceivedChunk<Chunk> = Chunk extends Uint8Array ? Uint8Array<ArrayBuffer> : JsonItem<Chunk>;

/** What a client gets when a handler gives `Result`. */
export type Received<Result> = unknown extends Result
  ? Result
  : Result extends void
    ? undefined
    : Result extends Response
      ? Response
      : Result extends Uint8Array | ArrayBuffer
        ? Uint8Array<ArrayBuffer>
        : Result extends
              | ReadableStream<infer Chunk>
              | AsyncIterable<infer Chunk>
              | Generator<infer Chunk>
          ? AsyncIterable<ReceivedChunk<Chunk>>
          : Json<Result>;

/** What JSON turns into something else. */
type Converted =
  | bigint
  | ArrayBuffer
  | ArrayBufferView
  | ReadonlyMap<unknown, unknown>
  | ReadonlySet<unknown>
  | { toJSON(): unknown };

/**
 * The part of `Input` that still is an `Input` when it arrives. A `Date` can be sent to a handler
 * that takes `Date | string`, and not to one that takes only a `Date`.
 */
export type Sendable<Input, Accepted = Input> = unknown extends Input
  ? Input
  : Input extends JsonScalar | Blob | undefined
    ? Input
    : Input extends Unwritten | AsyncIterable<unknown>
      ? never
      : Input extends Converted
        ? (Input extends Uint8Array ? Uint8Array<ArrayBuffer> : Json<Input>) extends Accepted
          ? Input
          : never
        : Input extends readonly (infer Item)[]
          ? Item[] extends Input
            ? readonly Sendable<Item>[]
            : { [Index in keyof Input]: Sendable<Input[Index]> }
          : { [Name in keyof Input]: Sendable<Input[Name]> };

/** A string is iterable too, but is never sent as its characters. */
type Items<Item> = (Iterable<Item> & object) | AsyncIterable<Item> | ReadableStream<Item>;

/** `io.stream()` with no schema declares strings too, which only a WebSocket can send. */
type SendableStream<Item> = [Item, Uint8Array | string] extends [Uint8Array | string, Item]
  ? Items<Uint8Array> | Uint8Array | Blob
  : Items<Sendable<Item>> | Blob;

/** A whole input, which alone may be a stream. */
export type SendableInput<Input> = unknown extends Input
  ? Input
  : [Input] extends [AsyncIterable<infer Item>]
    ? SendableStream<Item>
    : Sendable<Input>;
