import * as z from 'zod';
import { list, textOr, withoutNulls } from './schema-parts.js';

/** OpenAI's own limit, by which clients divide their work. */
const MAX_TEXTS = 2048;

const NOT_TEXT =
  "Expected text. Token numbers are not supported, since they belong to OpenAI's tokenizers";

export const embeddingsRequestSchema = withoutNulls(
  z.object({
    model: z.string(),
    input: textOr(list(z.string(NOT_TEXT).min(1, 'A text must not be empty'), MAX_TEXTS, 1)),
    encoding_format: z.enum(['float', 'base64']).default('float'),
    dimensions: z.int().min(1).optional(),
  }),
);

export type EmbeddingsRequest = z.output<typeof embeddingsRequestSchema>;
