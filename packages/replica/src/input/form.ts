import { ServeError } from '@troupe/shared/errors/serve-error';

const MAX_PARTS = 10_000;

export function checkPartCount(count: number): void {
  if (count > MAX_PARTS) throw new ServeError(413, `The form has over ${MAX_PARTS} parts.`);
}

export type Part = string | File;

/** A query string or a form. Its values are all text or files, until a schema says otherwise. */
export class Form {
  readonly parts = new Map<string, Part[]>();

  constructor(entries: Iterable<[string, Part]>) {
    let count = 0;
    for (const [name, part] of entries) {
      checkPartCount(++count);
      // What a browser sends for a file input that was left empty.
      if (typeof part !== 'string' && part.name === '' && part.size === 0) continue;
      const earlier = this.parts.get(name);
      if (earlier) earlier.push(part);
      else this.parts.set(name, [part]);
    }
  }

  /** A name that is repeated gives an array. */
  toObject(): Record<string, Part | Part[]> {
    return Object.fromEntries(
      Array.from(this.parts, ([name, parts]) => [
        name,
        parts.length > 1 ? parts : (parts[0] as Part),
      ]),
    );
  }
}

export function queryStringOf(url: string): Form {
  const start = url.indexOf('?');
  return start === -1 ? new Form([]) : parseUrlEncoded(url.slice(start));
}

export function parseUrlEncoded(text: string): Form {
  return new Form(new URLSearchParams(text));
}
