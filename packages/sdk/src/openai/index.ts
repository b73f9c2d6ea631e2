// `troupe-serve/openai`: serves an application's models under OpenAI's routes.
import { ServeError } from '@troupe/shared/errors/serve-error';
import { mark } from '../marks.js';
import { declareNeed } from '../needs.js';
import { Catalogue } from './catalogue.js';
import { ERROR_TEMPLATES, errorResponse } from './errors.js';
import { accept, type Work } from './routes.js';
import type { Model } from './types.js';

export type {
  ChatAnswer,
  ChatChunk,
  ChatMessage,
  ChatRequest,
  Embedding,
  Model,
} from './types.js';

declareNeed('error-templates');

/**
 * Makes a deployment's `fetch` that serves these models, by name, at `/v1/models`,
 * `/v1/embeddings`, `/v1/chat/completions` and `/v1/responses`.
 *
 * ```ts
 * class Gateway {
 *   fetch = openai({ poet: { chat: (request) => this.poet.reply(request) } });
 * }
 * ```
 */
export function openai(models: Record<string, Model>): (request: Request) => Promise<Response> {
  const catalogue = new Catalogue(models);
  const serve = async (request: Request): Promise<Response> => {
    let work: Work;
    try {
      work = await accept(request, catalogue);
    } catch (error) {
      if (error instanceof ServeError) return errorResponse(error);
      throw error;
    }
    // What a model throws goes on up, to be logged, counted and rolled back like any method's error.
    return work(request.signal);
  };
  return mark(serve, 'errors', ERROR_TEMPLATES);
}
