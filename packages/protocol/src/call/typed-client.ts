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
