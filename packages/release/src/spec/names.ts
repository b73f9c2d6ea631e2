import { OperatorError } from '@troupe/shared/errors/operator-error';

export const NAME_PATTERN = /^[\w$][\w$.-]{0,63}$/;
export const NAME_RULE =
  'must be up to 64 letters (A to Z), digits or "_ $ . -", and not start with "." or "-"';

/** A leading colon would look like a parameter, which a prefix cannot have. */
const SEGMENT_PATTERN = /^(?!:)[\w.~@:+-]+$/;

/** Why a text cannot be a route prefix, as the rest of a sentence. */
export function routePrefixProblem(text: string): string | undefined {
  const segments = text.split('/').filter(Boolean);
  if (segments[0] === '-') return `must not start with "/-", where the proxy's own routes are`;
  const isPlain = (segment: string): boolean =>
    SEGMENT_PATTERN.test(segment) && !/^\.\.?$|:$/.test(segment);
  if (text !== '' && segments.every(isPlain)) return undefined;
  return 'must be a plain path such as /reviews/v1, with no spaces, wildcards, query or ".."';
}

/** Gives `/` or `/a/b`, however many slashes were typed. */
export function normalizeRoutePrefix(text: string): string {
  const problem = routePrefixProblem(text);
  if (problem) throw new OperatorError(`The route prefix ${JSON.stringify(text)} ${problem}.`);
  return `/${text.split('/').filter(Boolean).join('/')}`;
}
