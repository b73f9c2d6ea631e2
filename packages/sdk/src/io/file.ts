import type { Schema, SchemaResult } from '../schema.js';
import { expected, quote, refuse } from './issues.js';
import { guessMediaType, isUnspecific, matchesMediaType, SIGNATURE_BYTES } from './media-type.js';
import { ioSchema } from './shape.js';

export interface FileOptions {
  /** The media types to accept, such as `audio/wav` or `image/*`. Without it, any. */
  types?: readonly string[];
  maxBytes?: number;
}

/** A file: the raw body of a request, or one part of a form. */
export function file(options: FileOptions = {}): Schema<Blob | Uint8Array, File> {
  checkOptions(options);
  const { types, maxBytes } = options;

  function checkType(upload: File): SchemaResult<File> {
    if (!types || types.some((type) => matchesMediaType(upload.type, type))) {
      return { value: upload };
    }
    const received = isUnspecific(upload.type)
      ? 'one of unknown type. Send its type as its Content-Type'
      : quote(upload.type);
    return refuse(`Expected a file of type ${types.join(' or ')}, received ${received}`);
  }

  return ioSchema(
    () => ({ kind: 'file', ...(types && { types }), ...(maxBytes && { maxBytes }) }),
    (value) => {
      const upload = asFile(value);
      if (!upload) return refuse(expected('a file', value));
      if (maxBytes && upload.size > maxBytes) {
        return refuse(`The file has ${upload.size} bytes, and the limit is ${maxBytes}`);
      }
      // curl labels most files as bytes of no known type, so the file itself has to tell.
      const result = checkType(upload);
      return result.issues && isUnspecific(upload.type) ? relabel(upload).then(checkType) : result;
    },
  );
}

function asFile(value: unknown): File | undefined {
  if (value instanceof File) return value;
  if (value instanceof Blob) return new File([value], 'file', { type: value.type });
  if (value instanceof Uint8Array) return new File([value], 'file');
  return undefined;
}

async function relabel(upload: File): Promise<File> {
  const start = Buffer.from(await upload.slice(0, SIGNATURE_BYTES).arrayBuffer());
  const type = guessMediaType(start, upload.name) ?? upload.type;
  return new File([upload], upload.name, { type, lastModified: upload.lastModified });
}

function checkOptions({ types, maxBytes, ...others }: FileOptions): void {
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`io.file() has no option "${unknown}". It has types, maxBytes.`);
  const isMediaType = (type: string): boolean => /^[^\s/]+\/[^\s/]+$/.test(type);
  if (types !== undefined && !(Array.isArray(types) && types[0] && types.every(isMediaType))) {
    throw new TypeError(`io.file()'s types must be a list such as ['audio/wav', 'image/*'].`);
  }
  if (maxBytes !== undefined && !(Number.isInteger(maxBytes) && maxBytes > 0)) {
    throw new TypeError(`io.file()'s maxBytes must be a whole number above 0, not ${maxBytes}.`);
  }
}
