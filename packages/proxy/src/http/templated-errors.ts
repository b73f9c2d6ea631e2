import { type ErrorTemplates, fillTemplate } from '@troupe/protocol/call/error-templates';
import type { ServeError } from '@troupe/shared/errors/serve-error';
import type { Exchange } from './exchange.js';

/** Gives the text that ends a mounted application's event stream, which failed after `chunks`. */
export type LastEvent = (error: ServeError, chunks: number) => string;

/** Every error of the exchange then has the form that the application's `fetch` asked for. */
export function followTemplates(exchange: Exchange, templates: ErrorTemplates, path: string): void {
  const { body, kinds, lastEvents } = templates;
  const event = lastEvents[path];
  exchange.errorFormat = (error) => fillTemplate(body, kinds, error);
  if (event) exchange.lastEvent = (error, chunks) => fillTemplate(event, kinds, error, chunks);
}

/** Middleware may have answered with something else, or have compressed the events. */
export function takesLastEvent(headers: readonly string[]): boolean {
  const header = (name: string): string | undefined =>
    headers.find((_value, at) => at % 2 === 1 && headers[at - 1] === name);
  const isEvents = header('content-type')?.startsWith('text/event-stream') === true;
  return isEvents && !header('content-encoding') && !header('content-length');
}
