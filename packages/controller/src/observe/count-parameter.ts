import { ServeError } from '@troupe/shared/errors/serve-error';

/** Reads a query parameter that counts something, and holds it to `most`. */
export function countParameter(
  params: URLSearchParams,
  name: string,
  { usual, most }: { usual: number; most: number },
): number {
  const text = params.get(name);
  if (!text) return usual;
  if (!/^\d+$/.test(text)) throw new ServeError(400, `"${name}" must be a whole number.`);
  return Math.min(Number(text), most);
}
