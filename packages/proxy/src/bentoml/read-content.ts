import { MAX_NESTING } from '@troupe/protocol/call/query';
import type { Allowance } from '../rpc/allowance.js';
import { invalidInput } from '../rpc/input-checks.js';
import {
  API_NAME_FIELD,
  type Content,
  type ContentKind,
  FILE,
  type FieldNumbers,
  MAP_ENTRY,
  nameOfField,
  ONLY_FIELD,
  PART_FIELDS,
  REQUEST_FIELDS,
  VALUE,
} from './content.js';
import { readDataFrame, readNdarray, readSeries } from './read-arrays.js';
import { WireReader } from './wire-reader.js';

const NO_BYTES = Buffer.alloc(0);

export function readApiName(request: Buffer): string {
  return readString(new WireReader(request), API_NAME_FIELD);
}

export function readRequestContent(request: Buffer, allowance: Allowance): Content | undefined {
  return readOneof(new WireReader(request), REQUEST_FIELDS, allowance);
}

function readOneof(
  message: WireReader,
  fields: FieldNumbers<ContentKind>,
  allowance: Allowance,
): Content | undefined {
  let content: Content | undefined;
  while (message.next()) {
    const kind = nameOfField(fields, message.field);
    if (!kind) message.skip();
    else if (content) throw invalidInput(`Send one content, not ${content.kind} and ${kind}.`);
    else content = readContent(message.message(), kind, allowance);
  }
  return content;
}

function readContent(message: WireReader, kind: ContentKind, allowance: Allowance): Content {
  switch (kind) {
    case 'ndarray':
      return { kind, tensor: readNdarray(message, allowance) };
    case 'series':
      return { kind, list: readSeries(message, allowance) };
    case 'dataframe':
      return { kind, columns: readDataFrame(message, allowance) };
    case 'file': {
      const bytes = lastField(message, FILE.content).rest();
      return { kind, bytes, mediaType: readString(message, FILE.kind) };
    }
    case 'text':
      return { kind, text: readString(message, ONLY_FIELD) };
    case 'json':
      return { kind, value: readValue(message, allowance, 0) };
    case 'serialized_bytes':
      return { kind, bytes: message.rest() };
    case 'multipart': {
      const parts = readMap(message, (part) => {
        // A part may become a File, which is far heavier than a JSON value.
        allowance.spendValues(256);
        const content = readOneof(part, PART_FIELDS, allowance);
        if (!content) throw invalidInput('A part of the multipart is empty.');
        return content;
      });
      return { kind, parts: new Map(parts) };
    }
  }
}

/** A `google.protobuf.Value`. */
function readValue(message: WireReader, allowance: Allowance, depth: number): unknown {
  allowance.spendValues(1);
  let value: unknown = null;
  while (message.next()) {
    const { field } = message;
    if (field === VALUE.number) value = message.double();
    else if (field === VALUE.string) value = message.string();
    else if (field === VALUE.bool) value = message.int32() !== 0;
    else if (field === VALUE.struct || field === VALUE.list) {
      if (depth >= MAX_NESTING) throw invalidInput(`The json is nested over ${MAX_NESTING} deep.`);
      const read = (item: WireReader): unknown => readValue(item, allowance, depth + 1);
      const inner = message.message();
      value =
        field === VALUE.list ? readList(inner, read) : Object.fromEntries(readMap(inner, read));
    } else message.skip();
  }
  return value;
}

function readList<Item>(message: WireReader, read: (item: WireReader) => Item): Item[] {
  const items: Item[] = [];
  while (message.next()) {
    if (message.field === ONLY_FIELD) items.push(read(message.message()));
    else message.skip();
  }
  return items;
}

function readMap<Item>(message: WireReader, read: (item: WireReader) => Item): [string, Item][] {
  return readList(message, (entry) => [
    readString(entry, MAP_ENTRY.key),
    read(lastField(entry, MAP_ENTRY.value)),
  ]);
}

function readString(message: WireReader, field: number): string {
  let text = '';
  for (const reader = message.fork(); reader.next(); ) {
    if (reader.field === field) text = reader.string();
    else reader.skip();
  }
  return text;
}

/** In proto3, a field that is absent is the same as an empty one. */
function lastField(message: WireReader, field: number): WireReader {
  let found = new WireReader(NO_BYTES);
  for (const reader = message.fork(); reader.next(); ) {
    if (reader.field === field) found = reader.message();
    else reader.skip();
  }
  return found;
}
