import { type ErrorTemplates, fillTemplate } from '@troupe/protocol/call/error-templates';
import { ServeError } from '@troupe/shared/errors/serve-error';

const ERROR = '"error":{"message":$message,"type":$kind,"param":$details.param,"code":$code}';
/** OpenAI documents these fields on the event itself, but its client looks only for `error`. */
const EVENT_FIELDS =
  '"type":"error","sequence_number":$chunks,"message":$message,"param":$details.param,"code":$code';

export const ERROR_TEMPLATES: ErrorTemplates = {
  body: `{${ERROR}}`,
  kinds: {
    401: 'authentication_error',
    403: 'permission_error',
    429: 'rate_limit_error',
    '4xx': 'invalid_request_error',
    '5xx': 'server_error',
  },
  lastEvents: {
    '/v1/chat/completions': `data: {${ERROR}}\n\n`,
    '/v1/responses': `event: error\ndata: {${EVENT_FIELDS},${ERROR}}\n\n`,
  },
};

const MAX_QUOTED_CHARACTERS = 200;

export function errorResponse(error: ServeError, headers: Record<string, string> = {}): Response {
  return new Response(fillTemplate(ERROR_TEMPLATES.body, ERROR_TEMPLATES.kinds, error), {
    status: error.status,
    headers: { ...headers, 'content-type': 'application/json' },
  });
}

export function badParameter(param: string, problem: string, code = 'invalid_value'): ServeError {
  return new ServeError(400, `${param}: ${problem}`, { code, details: { param } });
}

/** A client's text, short enough to repeat in a message. */
export function clip(text: string): string {
  return text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}…` : text;
}
