import type { IoShape } from '@troupe/protocol/control/manifest';
import type { Allowance } from '../rpc/allowance.js';
import { invalidInput, quote } from '../rpc/input-checks.js';
import type { Content, ContentKind, List } from './content.js';
import { readSerializedPart } from './serialized-bytes.js';
import { fieldShape, jsonTypeOf } from './shapes.js';

/** The kinds of content that an input takes, besides `serialized_bytes`, which all take. */
function acceptedKinds(shape: IoShape | undefined): ContentKind[] {
  switch (jsonTypeOf(shape) ?? shape?.kind) {
    case 'tensor':
      return ['ndarray', 'series', 'json'];
    case 'table':
      return ['dataframe', 'json', 'file'];
    case 'file':
    case 'binary':
      return ['file'];
    case 'fields':
      return ['multipart', 'json'];
    case 'string':
      return ['text', 'json'];
    case 'object':
      return ['json', 'multipart', 'dataframe'];
    case 'array':
      return ['json', 'series'];
    case 'json':
    case undefined:
      return ['json', 'text', 'ndarray', 'series', 'dataframe', 'file', 'multipart'];
    default:
      return ['json'];
  }
}

export function checkAccepted(
  content: Content | undefined,
  shape: IoShape | undefined,
  subject: string,
): asserts content is Content {
  const accepted = acceptedKinds(shape);
  if (content && (content.kind === 'serialized_bytes' || accepted.includes(content.kind))) return;
  throw invalidInput(
    `${subject} accepts ${accepted.join(', ')} or serialized_bytes, ` +
      `but ${content ? `was sent ${content.kind}` : 'the content is empty'}.`,
  );
}

/** The ordinary value that the input's schema is to validate. */
export function toInput(
  content: Content,
  shape: IoShape | undefined,
  allowance: Allowance,
  name = 'file',
): unknown {
  switch (content.kind) {
    case 'ndarray': {
      // One value with no shape is a scalar only where the input asks for one.
      const takesScalar = shape?.kind === 'tensor' && shape.dims?.length === 0;
      const { tensor } = content;
      return tensor.dims.length > 0 || takesScalar ? tensor : { ...tensor, dims: [1] };
    }
    case 'series':
      if (jsonTypeOf(shape) === 'array') {
        allowance.spendValues(content.list.data.length);
        return cellsOf(content.list);
      }
      return { ...content.list, dims: [content.list.data.length] };
    case 'dataframe':
      return Object.fromEntries(Array.from(content.columns, ([key, list]) => [key, cellsOf(list)]));
    case 'file':
      return new File([content.bytes], name, { type: content.mediaType });
    case 'text':
      return content.text;
    case 'json':
      return content.value;
    case 'serialized_bytes':
      return readSerializedPart(content.bytes, shape, allowance, name);
    case 'multipart': {
      const fields = Array.from(content.parts, ([key, part]) => {
        const field = fieldShape(shape, key);
        checkAccepted(part, field, `The part ${quote(key)}`);
        return [key, toInput(part, field, allowance, key)];
      });
      return Object.fromEntries(fields);
    }
  }
}

function cellsOf({ type, data }: List): unknown[] {
  return Array.from(data as ArrayLike<unknown>, (cell) => {
    if (type === 'bool') return cell !== 0;
    return typeof cell === 'bigint' && Number.isSafeInteger(Number(cell)) ? Number(cell) : cell;
  });
}
