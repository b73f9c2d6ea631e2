// What the schemas of the three requests are made from.
import * as z from 'zod';

export const MAX_MESSAGES = 100_000;
export const MAX_PARTS = 10_000;
export const MAX_TOOLS = 1024;

export const NOTHING_IS_STORED = 'This server stores nothing between requests';

/** Clients write `null` for what they leave out. The fields of the result are never `null`. */
export function withoutNulls<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
  }, schema);
}

/** Unlike `z.array`, it stops at the first fault: a body can hold millions. */
export function list<Item>(item: z.ZodType<Item>, max: number, min = 0): z.ZodType<Item[]> {
  const expected = `Expected a list of ${min > 0 ? `${min} to` : 'at most'} ${max} items`;
  const fits = (value: unknown): boolean =>
    Array.isArray(value) && value.length >= min && value.length <= max;
  return z.custom<unknown[]>(fits, expected).transform((values, context) => {
    const items: Item[] = [];
    for (const value of values) {
      const result = item.safeParse(value);
      if (!result.success) {
        const issue = result.error.issues[0] as z.core.$ZodIssue;
        const params = issue.code === 'custom' ? issue.params : undefined;
        const path = [items.length, ...issue.path];
        context.addIssue({ code: 'custom', message: issue.message, path, params });
        return z.NEVER;
      }
      items.push(result.data);
    }
    return items;
  });
}

/** A list for which a string may stand, as the one item that `wrap` makes of it. */
export function textOr<Items>(
  items: z.ZodType<Items>,
  wrap: (text: string) => unknown = (text) => text,
): z.ZodType<Items> {
  const isEither = (value: unknown): boolean => typeof value === 'string' || Array.isArray(value);
  return z
    .custom(isEither, 'Expected text or a list')
    .transform((value): unknown => (typeof value === 'string' ? [wrap(value)] : value))
    .pipe(items);
}

/** A parameter that would change the answer in a way that no function can. */
export function unsupported(
  why: string,
  isHarmless: (value: unknown) => boolean = () => false,
): z.ZodOptional<z.ZodType> {
  return z.custom(isHarmless, { error: why, params: { code: 'unsupported_parameter' } }).optional();
}

export const jsonObject = z.record(z.string(), z.unknown());
export const tokenLimit = z.int().min(1).optional();
export const functionType = z.literal('function', 'Only function tools are supported');
export const toolMode = z.enum(['none', 'auto', 'required']);
export const TOOL_CHOICES = 'Expected "none", "auto", "required" or one function';
export const NO_LOGPROBS = 'Log probabilities are not supported';

const named = {
  name: z.string().min(1),
  description: z.string().optional(),
  strict: z.boolean().optional(),
};
export const functionFields = { ...named, parameters: jsonObject.optional() };
export const outputSchemaFields = { ...named, schema: jsonObject.optional() };

/** The parameters that chat completions and responses spell alike. */
export const sharedFields = {
  model: z.string(),
  stream: z.boolean().optional(),
  temperature: z.number().min(0).max(2).optional(),
  top_p: z.number().min(0).max(1).optional(),
  parallel_tool_calls: z.boolean().optional(),
  user: z.string().optional(),
  top_logprobs: unsupported(NO_LOGPROBS, (count) => count === 0),
};
