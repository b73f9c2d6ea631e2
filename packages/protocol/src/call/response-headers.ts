// What an application puts in `context().responseHeaders`. Each list holds names, in lower case,
// and values in turn.

export const MAX_RESPONSE_HEADER_BYTES = 16 * 1024;

/** To replace one of these would lose a cookie, or let a cache mix two responses up. */
const CUMULATIVE = ['set-cookie', 'vary'];

export function filterHeaders(
  headers: readonly string[],
  keep: (name: string) => boolean,
): string[] {
  return headers.filter((_, at) => keep(headers[at - (at % 2)] as string));
}

/** The `added` headers take the place of a response's own that have their names. */
export function mergeResponseHeaders(own: readonly string[], added: readonly string[]): string[] {
  const names = new Set(added.filter((_, at) => at % 2 === 0));
  return [...filterHeaders(own, (name) => !names.has(name) || CUMULATIVE.includes(name)), ...added];
}
