// A `Response` or a `Blob` from user code may be an imitation or a subclass that holds anything.
// What goes into a reply's head is checked here, where a throw fails only its own call.
import type { Header } from '@troupe/protocol/call/hop-by-hop';

export function checkStatus(status: unknown): number {
  if (typeof status === 'number' && Number.isInteger(status) && status >= 200 && status <= 599) {
    return status;
  }
  const given = typeof status === 'number' ? status : `of type ${typeof status}`;
  throw new RangeError(`A Response's status must be from 200 to 599, not ${given}.`);
}

/** Gives the name in lower case. */
export function checkHeader(name: unknown, value: unknown): Header {
  if (typeof name !== 'string' || typeof value !== 'string') {
    throw new TypeError("The names and values of a result's headers must be strings.");
  }
  const http = process.getBuiltinModule('node:http');
  http.validateHeaderName(name);
  http.validateHeaderValue(name, value);
  return [name.toLowerCase(), value];
}
