import { randomUUID } from 'node:crypto';

const PRINTABLE = /^[\x20-\x7e]{1,128}$/;

/** The client's id if it is safe to log and to send back, else a new one. */
export function chooseRequestId(offered?: unknown): string {
  return typeof offered === 'string' && PRINTABLE.test(offered) ? offered : randomUUID();
}
