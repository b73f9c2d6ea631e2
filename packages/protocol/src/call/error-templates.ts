import type { ServeError } from '@troupe/shared/errors/serve-error';

/**
 * How a mounted `fetch` that speaks another API wants its errors written. It is data, because many
 * errors arise in the proxy, which runs no user code: a full queue, a deadline, a lost replica.
 *
 * In a template, `$message`, `$code`, `$kind`, `$chunks` and `$details.<name>` each stand for a
 * JSON value, which is `null` where there is none.
 */
export interface ErrorTemplates {
  /** The JSON body of an error response. */
  body: string;
  /** `$kind`, by status: `401`, or else `4xx`. */
  kinds: Record<string, string>;
  /** By path: what ends an event stream that fails. `$chunks` is how many came before it. */
  lastEvents: Record<string, string>;
}

const PLACEHOLDER = /\$(message|code|kind|chunks|details\.(\w+))/g;

/** It makes one pass, so a placeholder in an error's own text stays text. */
export function fillTemplate(
  template: string,
  kinds: ErrorTemplates['kinds'],
  { status, message, code, details }: ServeError,
  chunks = 0,
): string {
  const kind = kinds[status] ?? kinds[`${Math.floor(status / 100)}xx`];
  const values: Record<string, unknown> = { message, code: `${code}`, kind, chunks };
  return template.replace(PLACEHOLDER, (_, name: string, detail: string | undefined) => {
    const value: unknown = detail ? Object(details)[detail] : values[name];
    return typeof value === 'string' || typeof value === 'number' ? JSON.stringify(value) : 'null';
  });
}
