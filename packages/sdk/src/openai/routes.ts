import { ServeError } from '@troupe/shared/errors/serve-error';
import { Answer } from './answers/answer.js';
import { chatCompletion } from './answers/chat-completion.js';
import { embeddings } from './answers/embeddings.js';
import { modelResponse } from './answers/model-response.js';
import type { Catalogue } from './catalogue.js';
import { errorResponse } from './errors.js';
import { chatRequestSchema } from './requests/chat-request.js';
import { embeddingsRequestSchema } from './requests/embeddings-request.js';
import { readBody } from './requests/read-body.js';
import { responsesRequestSchema, toChatRequest } from './requests/responses-request.js';

/** Answers a request that has been found valid. Only this runs the application's functions. */
export type Work = (signal: AbortSignal) => Response | Promise<Response>;

interface Route {
  verbs: readonly string[];
  accept(request: Request, catalogue: Catalogue, path: string): Work | Promise<Work>;
}

const ONE_MODEL = '/v1/models/';

const ROUTES: Record<string, Route> = {
  '/v1/models': {
    verbs: ['GET', 'HEAD'],
    accept: (_request, catalogue) => () =>
      Response.json({ object: 'list', data: catalogue.names.map(describeModel) }),
  },

  [`${ONE_MODEL}{model}`]: {
    verbs: ['GET', 'HEAD'],
    accept(_request, catalogue, path) {
      const { name } = catalogue.find(decodeOrKeep(path.slice(ONE_MODEL.length)));
      return () => Response.json(describeModel(name));
    },
  },

  '/v1/embeddings': {
    verbs: ['POST'],
    async accept(request, catalogue) {
      const asked = await readBody(request, embeddingsRequestSchema);
      const entry = catalogue.find(asked.model, 'embed');
      return (signal) => embeddings(entry, asked, signal);
    },
  },

  '/v1/chat/completions': {
    verbs: ['POST'],
    async accept(request, catalogue) {
      const asked = await readBody(request, chatRequestSchema);
      const { model } = catalogue.find(asked.model, 'chat');
      // The function gets a copy, since it may change `stream` or `model` to call another server.
      return async (signal) =>
        chatCompletion(asked, await Answer.begin(model.chat?.({ ...asked }), signal));
    },
  },

  '/v1/responses': {
    verbs: ['POST'],
    async accept(request, catalogue) {
      const asked = await readBody(request, responsesRequestSchema);
      const { model } = catalogue.find(asked.model, 'chat');
      return async (signal) =>
        modelResponse(asked, await Answer.begin(model.chat?.(toChatRequest(asked)), signal));
    },
  },
};

/** Throws a `ServeError` for a request that can't be served. */
export function accept(request: Request, catalogue: Catalogue): Work | Promise<Work> {
  const path = new URL(request.url).pathname;
  const route = ROUTES[path.startsWith(ONE_MODEL) ? `${ONE_MODEL}{model}` : path];
  if (!route) {
    const hint = path.startsWith('/v1/') ? '' : " A client's base URL must end in /v1.";
    const message = `There is no such route. There are ${Object.keys(ROUTES).join(', ')}.${hint}`;
    throw new ServeError(404, message, { code: 'unknown_url' });
  }
  const { verbs } = route;
  if (verbs.includes(request.method)) return route.accept(request, catalogue, path);
  return () => errorResponse(new ServeError(405, `Use ${verbs[0]}.`), { allow: verbs.join(', ') });
}

/** Nothing says when a model was made, and every replica must give the same answer. */
function describeModel(id: string): object {
  return { id, object: 'model', created: 0, owned_by: 'troupe' };
}

function decodeOrKeep(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
