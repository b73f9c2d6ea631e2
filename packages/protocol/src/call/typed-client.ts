// Plain HTTP cannot tell a text file from a string, or a chunk of bytes from a list of numbers. So
// the typed client names itself in `Accept`, and is told which is which. Browsers load this file.

const CLIENT_TYPE = 'application/vnd.troupe.client';

/** The client cannot know whether a field streams, so it accepts events and whole results alike. */
export const CLIENT_ACCEPT = `${CLIENT_TYPE}, text/event-stream, */*`;
/** Marks a `Response` that a handler made, which the client hands over unread. */
export const OWN_RESPONSE_HEADER = 'x-troupe-response';
/** The name of an event whose data is a chunk of bytes, in base64. */
export const BYTES_EVENT = 'bytes';

export function isTypedClient(accept: string | undefined): boolean {
  return accept?.startsWith(CLIENT_TYPE) === true;
}

// The client has only a field's types, so it learns from the proxy which fields take a stream.

/** The content types of its input streams: JSON items, one on each line, or bytes. */
export const ITEMS_TYPE = 'application/vnd.troupe.items';
export const BYTES_TYPE = 'application/vnd.troupe.bytes';
/** The code of the 415 for a whole input that should have been a stream. Nothing has run. */
export const STREAM_EXPECTED = 'stream_expected';

const FILE_TYPE = 'application/vnd.troupe.file; about="';

/** A file that is the whole input is the body itself, which suits a stream field as well as any. */
export function typeOfLoneFile(file: Blob): string {
  const name = (file instanceof File && file.name) || 'file';
  return `${FILE_TYPE}${new URLSearchParams({ name, type: file.type })}"`;
}

/** The file, if `contentType` is from `typeOfLoneFile`. */
export function readLoneFile(body: Uint8Array, contentType: string): File | undefined {
  if (!contentType.startsWith(FILE_TYPE)) return undefined;
  const about = new URLSearchParams(contentType.slice(FILE_TYPE.length, -1));
  const type = about.get('type') || 'application/octet-stream';
  return new File([body], about.get('name') ?? 'file', { type });
}
