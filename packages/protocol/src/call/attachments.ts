// A value with files or bytes in it, as the parts of a form. One part is the value as JSON, in which
// each file is the name of another part. Unlike an ordinary form, this keeps `3` apart from `"3"`
// and leaves line ends alone. The typed client uses it both ways, so browsers load this file.

export const VALUE_PART = 'troupe.json';
const BYTES_PREFIX = 'bytes-';

/** Collects the files of one value while it is written as JSON. */
export class Attachments {
  readonly #files: Record<string, File> = {};
  /** Keeps a part's name from matching any string of the value. */
  readonly #mark = Math.random().toString(36).slice(2);
  #count = 0;

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  /** Gives the string that stands for `content` in the JSON. */
  add(content: Blob | Uint8Array): string {
    const isFile = content instanceof Blob;
    const name = `${isFile ? 'file-' : BYTES_PREFIX}${this.#mark}-${this.#count++}`;
    // A form's reader takes a part with no file name for text, or for an input left empty.
    const fileName = (content instanceof File && content.name) || 'file';
    this.#files[name] = new File([content], fileName, { type: isFile ? content.type : '' });
    return name;
  }

  toParts(json: string): Record<string, string | File> {
    return { [VALUE_PART]: json, ...this.#files };
  }
}

/** Puts the files among `parts` back into `value`, which is the parsed JSON part. */
export async function attach(value: unknown, parts: Iterable<[string, unknown]>): Promise<unknown> {
  const contents = new Map<unknown, Blob | Uint8Array>();
  for (const [name, part] of parts) {
    if (!(part instanceof File)) continue;
    const isBytes = name.startsWith(BYTES_PREFIX);
    contents.set(name, isBytes ? new Uint8Array(await part.arrayBuffer()) : withQuotes(part));
  }

  function restore(item: unknown): unknown {
    if (contents.size === 0) return item;
    if (typeof item === 'object' && item !== null) {
      const fields = item as Record<string, unknown>;
      for (const key in fields) fields[key] = restore(fields[key]);
      return item;
    }
    const content = contents.get(item);
    // Each is used once, or a small request could hand one large file to a handler a million times.
    contents.delete(item);
    return content ?? item;
  }
  return restore(value);
}

/** A form writes a quote in a file's name as `%22`, and Chromium does not read it back. */
function withQuotes(file: File): File {
  const name = file.name.replaceAll('%22', '"');
  return name === file.name ? file : new File([file], name, { type: file.type });
}
